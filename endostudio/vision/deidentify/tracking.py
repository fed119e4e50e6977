"""Follows text through a video, from the first frame that it shows in to the last."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from endostudio.vision.deidentify import text
from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.imprint import Imprint
from endostudio.vision.deidentify.ocr import Ocr
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.deidentify.spotter import Suspicion

_SWEEP_EVERY_S = 5.0
_HOLD_S = 1.0
"""Text that is lost for less than this, in glare or by blinking, stays masked meanwhile."""
_CLEARED_FOR_S = 0.4
_SPOTTED, _STILL_THERE = 0.25, 0.35
_HISTORY_FRAMES, _HISTORY_PIXELS = 50, 50 * 960 * 540


class Sighting(NamedTuple):
    """One line of text in one place, in source pixels, from frame `first` to frame `last`."""

    first: int
    last: int
    line: Rect
    mask: Rect


@dataclass
class _Track:
    imprint: Imprint
    first: int
    last: int
    last_s: float


class TextTracker:
    def __init__(self, ocr: Ocr) -> None:
        self._ocr = ocr
        self.history: deque[Screen] = deque()
        """The latest screens, all of one size, ending with the present one."""
        self._size_since = 0
        self._tracks: list[_Track] = []
        self._cleared: list[tuple[text.Suspect, float]] = []
        self._sweep_due_s = 0.0
        self._sightings: list[Sighting] = []

    @property
    def lines(self) -> list[Rect]:
        """Where text is on the present screen."""
        now = self.history[-1].index
        return [track.imprint.rect for track in self._tracks if track.last == now]

    def follow(self, screen: Screen, suspicions: Sequence[Suspicion]) -> None:
        self._remember(screen)
        self._follow_known(screen, suspicions)
        if screen.time_s >= self._sweep_due_s:
            self._sweep_due_s = screen.time_s + _SWEEP_EVERY_S
            self._begin(text.sweep(self._ocr, screen, self.lines), screen)
        for suspicion in suspicions:
            self._examine_new(screen, suspicion)

    def finish(self) -> list[Sighting]:
        self._end(self._tracks)
        return self._sightings

    def _remember(self, screen: Screen) -> None:
        if self.history and self.history[-1].size != screen.size:
            self._end(self._tracks)
            self.history.clear()
            self._size_since, self._sweep_due_s = screen.index, screen.time_s
        if self.history:
            self.history[-1].forget_detail()
        self.history.append(screen)
        most = min(_HISTORY_FRAMES, _HISTORY_PIXELS / screen.bounds.area)
        if len(self.history) > most:
            self.history.popleft()

    def _follow_known(self, screen: Screen, suspicions: Sequence[Suspicion]) -> None:
        for track in self._tracks:
            # The spotter keeps hold of text that changes, and the imprint of text that fades.
            line = track.imprint.rect
            spotted = max(one.share(line) for one in suspicions if one.suits(line))
            if spotted > _SPOTTED or track.imprint.likeness(screen) > _STILL_THERE:
                track.last, track.last_s = screen.index, screen.time_s
        self._end([track for track in self._tracks if screen.time_s - track.last_s > _HOLD_S])

    def _examine_new(self, screen: Screen, suspicion: Suspicion) -> None:
        self._cleared = [(one, until) for one, until in self._cleared if until > screen.time_s]
        for suspect in text.suspects(suspicion, self.lines):
            if text.is_covered(suspect.rect, self.lines) or self._was_cleared(suspect):
                continue
            lines = text.examine(self._ocr, screen, suspect, self.lines)
            self._begin(lines, screen)
            if not lines:
                self._cleared.append((suspect, screen.time_s + _CLEARED_FOR_S))

    def _was_cleared(self, suspect: text.Suspect) -> bool:
        """Whether much the same thing has just turned out to be no text."""
        return not suspect.sure and any(
            other.cell == suspect.cell
            and suspect.strength < 2 * other.strength
            and other.rect.grown(2 * other.cell, 2 * other.cell).within(suspect.rect).area
            for other, _ in self._cleared
        )

    def _begin(self, lines: list[Rect], screen: Screen) -> None:
        for line in lines:
            imprint = Imprint(screen, line)
            self._tracks.append(
                _Track(imprint, self._first_of(imprint), screen.index, screen.time_s)
            )

    def _first_of(self, imprint: Imprint) -> int:
        """Looks back for the frame in which text that was only now noticed came up."""
        first = self.history[-1]
        for earlier in reversed(self.history):
            if first.time_s - earlier.time_s > _HOLD_S / 2 and first.index - earlier.index > 1:
                break
            if imprint.likeness(earlier) > _STILL_THERE:
                first = earlier
        if first is self.history[0]:
            return self._size_since  # It is older than the history, so it may be of any age.
        return first.index

    def _end(self, tracks: list[_Track]) -> None:
        for track in tracks:
            line, on_source = track.imprint.rect, self.history[-1].on_source
            sighting = Sighting(
                track.first, track.last, on_source(line), on_source(text.padded(line))
            )
            self._sightings.append(sighting)
        self._tracks = [track for track in self._tracks if all(track is not one for one in tracks)]
