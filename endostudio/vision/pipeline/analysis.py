"""All that was learnt of one file. It holds no pixels and no recognised text."""

import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from endostudio.vision.deidentify.geometry import Box, Rect, Size, View
from endostudio.vision.errors import BadInput
from endostudio.vision.stored_format import StoredFormat

FORMAT = StoredFormat("The stored analysis")
EMBEDDING_SCALE = 127
_FACTS = ("is_video", "is_microscopy", "damage")
_ARRAYS = ("times_s", "modality", "quality", "sharpness", "packed_embeddings", "view_ids", "text")


@dataclass(frozen=True, eq=False)
class Analysis:
    """The arrays have one row for each frame, except `text`."""

    is_video: bool
    damage: str
    """A note for users on what could not be read, or empty."""
    times_s: NDArray[np.float64]
    modality: NDArray[np.uint8]
    """Positions in `Modality`."""
    quality: NDArray[np.uint8]
    """Positions in `Quality`."""
    sharpness: NDArray[np.float32]
    packed_embeddings: NDArray[np.int8]
    """`embeddings`, times `EMBEDDING_SCALE`."""
    views: tuple[View, ...]
    view_ids: NDArray[np.uint32]
    """Positions in `views`."""
    text: NDArray[np.int32]
    """One row for each mask: first frame, last frame, and a `Rect` on the source screen."""
    is_microscopy: bool = False
    """Then `modality` and `quality` were not judged, and all pictures are kept without loss."""

    @property
    def still_suffix(self) -> str:
        return "jpg" if self.is_video and not self.is_microscopy else "png"

    @property
    def frame_count(self) -> int:
        return len(self.times_s)

    @cached_property
    def embeddings(self) -> NDArray[np.float16]:
        """Unit vectors. The dot product of two is near 1 for frames that look alike."""
        return np.divide(self.packed_embeddings, EMBEDDING_SCALE, dtype=np.float16)

    def view(self, index: int) -> View:
        return self.views[self.view_ids[index]]

    def size(self, index: int) -> Size:
        """Of that frame's still."""
        return self.view(index).size

    def text_masks(self, index: int) -> list[Rect]:
        """On the source screen."""
        showing = (self.text[:, 0] <= index) & (index <= self.text[:, 1])
        return [Rect(*sides) for sides in self.text[showing, 2:].tolist()]

    def masks_on_still(self, index: int, drawn: Iterable[Box]) -> list[Rect]:
        """Those over text, and those that people drew on the source screen."""
        view = self.view(index)
        masks = self.text_masks(index) + [mask.on(view.screen) for mask in drawn]
        return [mask.moved(-view.crop.left, -view.crop.top) for mask in masks]

    def to_source(self, index: int, box_on_still: Box) -> Box:
        view = self.view(index)
        corners = np.reshape(astuple(box_on_still), (2, 2)) * view.size + view.crop[:2]
        return Box(*(corners / view.screen).ravel().tolist())

    def to_still(self, index: int, points: ArrayLike) -> NDArray[np.float64]:
        """Points (x, y) in source pixels, as pixels of that frame's still."""
        return np.asarray(points, np.float64).reshape(-1, 2) - self.view(index).crop[:2]

    def text_frames(self) -> list[int]:
        """Few frames that between them show every episode of text that was masked in the view."""
        frames: list[int] = []
        for first, last in sorted(_episodes(self.text), key=lambda span: span[1] - span[0]):
            if not any(first <= frame <= last for frame in frames):
                frames.append((first + last) // 2)
        return sorted(frames)

    def save(self, path: Path | str) -> None:
        views = [astuple(view) for view in self.views]
        header = FORMAT.stamped({name: getattr(self, name) for name in _FACTS} | {"views": views})
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        with Path(path).open("wb") as file:
            np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                header = json.loads(stored["header"].tobytes())
                arrays = {name: stored[name] for name in stored.files if name != "header"}
            content = FORMAT.upgraded(header | arrays)
            views = tuple(
                View((width, height), Rect(*crop), tuple((x, y) for x, y in outline))
                for (width, height), crop, outline in content["views"]
            )
            return cls(views=views, **{name: content[name] for name in (*_FACTS, *_ARRAYS)})
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise BadInput("The stored analysis is damaged.") from None


def _episodes(text: NDArray[np.int32]) -> list[tuple[int, int]]:
    """First and last frames. Masks that meet in time and place, as text moves, are one episode."""
    spans: list[tuple[int, int]] = []
    showing: list[tuple[int, Rect, int]] = []  # The last frame, the place and the episode.
    for first, last, *sides in sorted(text.tolist()):
        rect = Rect(*sides)
        showing = [mask for mask in showing if mask[0] >= first - 1]
        episode = next((at for _, other, at in showing if rect.within(other).area), len(spans))
        if episode == len(spans):
            spans.append((first, last))
        spans[episode] = spans[episode][0], max(spans[episode][1], last)
        showing.append((last, rect, episode))
    return spans
