"""The stages of analysis, in order."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from endostudio.vision import modality
from endostudio.vision.decoding import Video
from endostudio.vision.deidentify import badge
from endostudio.vision.deidentify.geometry import Box, View
from endostudio.vision.deidentify.layouts import ViewFollower, shots
from endostudio.vision.deidentify.ocr import Ocr
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.deidentify.spotter import Spotter, Suspicion
from endostudio.vision.deidentify.surround import find_outline
from endostudio.vision.deidentify.tracking import SETTLED_FRAMES, Sighting, TextTracker
from endostudio.vision.pipeline import microscopy
from endostudio.vision.pipeline.analysis import Analysis
from endostudio.vision.pipeline.background import ahead
from endostudio.vision.pipeline.judging import Judge, Worth, worth_of_view
from endostudio.vision.pipeline.options import BadgeReader
from endostudio.vision.types import Modality, Rgb

_MARGIN_S = 0.2
"""Masks come early and stay late by this much, for text that fades or leaves a ghost."""
_WAITING_PIXELS = 30 * 1920 * 1080

_spotter, _ocr = cache(Spotter), cache(Ocr)


@dataclass(frozen=True)
class Method:
    """What differs between an endoscope's pictures and a fibre probe's."""

    badge_reader: BadgeReader | None
    worth_of: Callable[[Rgb], Worth]
    is_microscopy: bool = False


MICROSCOPY = Method(None, microscopy.worth_of_field, is_microscopy=True)


def endoscopy(badge_reader: BadgeReader, frame_filter: Path | None) -> Method:
    return Method(badge_reader, partial(worth_of_view, frame_filter=frame_filter))


class Overlay:
    """The text and the badge of one video, or of one still. With no reader, no badge is seen."""

    def __init__(self, badge_reader: BadgeReader | None) -> None:
        self.text = TextTracker(_ocr())
        read = badge.reader(badge_reader, _ocr()) if badge_reader else lambda line: ""
        self.badge = badge.BadgeWatcher(read)

    def follow(self, screen: Screen, suspicions: Sequence[Suspicion] = ()) -> Screen:
        self.text.follow(screen, suspicions or _spotter().look(screen.rgb))
        self.badge.follow(self.text.history, self.text.lines)
        return screen


def analyse_video(
    video: Video, method: Method, masks: tuple[Box, ...], report: Callable[[int], None]
) -> Analysis:
    overlay, judge = Overlay(method.badge_reader), Judge(masks, method.worth_of)
    follower = microscopy.ProbeFollower() if method.is_microscopy else ViewFollower()

    screens = map(Screen.of_frame, video.frames())  # 1. Decode and scale down.
    spotted = ((screen, _spotter().look(screen.rgb)) for screen in screens)  # 2. Spot text.
    with closing(ahead(spotted, _frames_that_fit)) as ready:
        for shot in shots(starmap(overlay.follow, ready)):  # 3. Confirm it, and read the badge.
            view = follower.follow(shot)  # 4. Find the view.
            for screen in shot:
                judge.add(screen, view)  # 5. Judge the view's quality and colour.
                report(screen.index)

    # 6. Settle what takes the whole video to know.
    views, view_ids = follower.finish()
    times_s = np.array(judge.times_s)
    modalities = modality.decide(judge.nbi_probabilities, overlay.badge.finish(), judge.times_s)
    text = _masks(overlay.text.finish(), views, view_ids, times_s)
    return _assembled(judge, method, modalities, views, view_ids, text, video.damage, is_video=True)


def _frames_that_fit(spotted: tuple[Screen, object]) -> int:
    """How many like this one may wait their turn. Each still holds its source frame."""
    width, height = spotted[0].size
    return min(max(_WAITING_PIXELS // (width * height), 2), 30)


def analyse_stills(
    stills: Iterable[Rgb],
    method: Method,
    masks: tuple[Box, ...],
    report: Callable[[], None],
) -> Analysis:
    """The same stages, with each still on its own."""
    judge = Judge(masks, method.worth_of)
    views, modalities, text = [], [], []
    for index, still in enumerate(stills):
        overlay = Overlay(method.badge_reader)
        screen = overlay.follow(Screen.of_still(index, still))
        probe = microscopy.probe_view(screen.rgb, screen.size) if method.is_microscopy else None
        view = probe or view_on(screen)
        judge.add(screen, view)
        views.append(view)
        modalities.append(modality.of_still(judge.nbi_probabilities[-1], *overlay.badge.finish()))
        text += [
            (index, index, *one.mask) for one in overlay.text.finish() if view.touches(one.line)
        ]
        report()
    return _assembled(
        judge, method, modalities, views, np.arange(len(views)), text, "", is_video=False
    )


def view_on(screen: Screen) -> View:
    outline = find_outline(screen.rgb, screen.size)
    return outline.view() if outline else View.whole(screen.size)


def _masks(
    sightings: list[Sighting], views: list[View], view_ids: NDArray, times_s: NDArray
) -> Sequence[tuple[int, ...]]:
    """Rows of `Analysis.text`, for the text that reaches into the view."""
    rows = []
    for first, last, line, mask in sightings:
        if any(views[at].touches(line) for at in np.unique(view_ids[first : last + 1])):
            margin_s = _MARGIN_S if last - first >= SETTLED_FRAMES else 0
            early = min(np.searchsorted(times_s, times_s[first] - margin_s), first - 1)
            late = max(np.searchsorted(times_s, times_s[last] + margin_s) - 1, last + 1)
            rows.append((max(early, 0), min(late, len(times_s) - 1), *mask))
    return rows


def _assembled(
    judge: Judge,
    method: Method,
    modalities: list[Modality],
    views: list[View],
    view_ids: NDArray,
    text: Sequence[tuple[int, ...]],
    damage: str,
    *,
    is_video: bool,
) -> Analysis:
    return Analysis(
        is_video=is_video,
        damage=damage,
        times_s=np.array(judge.times_s),
        modality=np.fromiter(map(list(Modality).index, modalities), np.uint8),
        quality=np.array(judge.qualities, np.uint8),
        sharpness=np.array(judge.sharpness, np.float32),
        packed_embeddings=np.frombuffer(judge.embeddings, np.int8).reshape(len(modalities), -1),
        views=tuple(views),
        view_ids=view_ids.astype(np.uint32),
        text=np.array(text, np.int32).reshape(-1, 6),
        is_microscopy=method.is_microscopy,
    )
