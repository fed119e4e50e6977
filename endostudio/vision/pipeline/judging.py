"""What each frame is worth, kept in a few bytes so that memory stays flat."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.deidentify.geometry import Box, View
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.modality import NO_COLOUR, nbi_probability
from endostudio.vision.pipeline.analysis import EMBEDDING_SCALE
from endostudio.vision.quality import QualityModel
from endostudio.vision.types import Quality, Rgb

_SHARED_FOR_S = 0.15
"""How long frames that look the same may share one run of the models."""

_model = cache(QualityModel)


@cache
def _frame_filter(folder: Path) -> Callable[[Rgb], Quality]:
    from endostudio.vision.pipeline.frame_filter import FrameFilter  # Late: slow to import.

    return FrameFilter(folder).quality_of


@dataclass(frozen=True)
class Worth:
    quality: Quality
    sharpness: float
    nbi_probability: float
    embedding: NDArray[np.floating]
    """A unit vector."""


def worth_of_view(picture: Rgb, frame_filter: Path | None = None) -> Worth:
    (found,) = _model().assess([picture])
    quality = _frame_filter(frame_filter)(picture) if frame_filter else found.quality
    return Worth(quality, found.sharpness, nbi_probability(picture), found.embedding)


@dataclass(frozen=True)
class _Glance:
    """Enough of a picture to notice a change of focus, light, colour or scene."""

    detail: float
    colours: NDArray[np.float32]

    @classmethod
    def of(cls, picture: Rgb) -> Self:
        small = cv2.resize(picture, (192, 192), interpolation=cv2.INTER_NEAREST)
        detail = cv2.norm(cv2.Laplacian(small, cv2.CV_16S), cv2.NORM_L1)
        return cls(detail, cv2.resize(small, (6, 6), interpolation=cv2.INTER_AREA).astype("f"))

    def resembles(self, other: "_Glance") -> bool:
        return bool(
            abs(self.detail - other.detail) <= 0.07 * other.detail
            and np.abs(self.colours - other.colours).mean() <= 0.06 * other.colours.mean()
        )


@dataclass(frozen=True)
class _Verdict:
    time_s: float
    glance: _Glance
    worth: Worth


class Judge:
    def __init__(self, masks: tuple[Box, ...], worth_of: Callable[[Rgb], Worth]) -> None:
        self._masks, self._worth_of = masks, worth_of
        self._last: _Verdict | None = None
        self.times_s = array("d")
        self.qualities = array("B")
        self.sharpness = array("f")
        self.nbi_probabilities = array("f")
        self.embeddings = bytearray()

    def add(self, screen: Screen, view: View | None) -> None:
        """Without a view, the screen is black or shows a title or a menu."""
        rgb = screen.rgb.copy() if self._masks else screen.rgb
        for mask in self._masks:
            rgb[mask.on(screen.bounds[2:]).slices] = 0
        self._last = self._verdict_on(view.cut_from(rgb) if view else rgb, screen.time_s)
        worth = self._last.worth
        self.times_s.append(screen.time_s)
        self.qualities.append(list(Quality).index(worth.quality if view else Quality.UNDEREXPOSED))
        self.sharpness.append(worth.sharpness)
        self.nbi_probabilities.append(worth.nbi_probability if view else NO_COLOUR)
        self.embeddings += np.rint(worth.embedding * EMBEDDING_SCALE).astype(np.int8).tobytes()

    def _verdict_on(self, picture: Rgb, time_s: float) -> _Verdict:
        glance, last = _Glance.of(picture), self._last
        # Stills all have the time 0, so each is judged.
        if last and 0 < time_s - last.time_s < _SHARED_FOR_S and glance.resembles(last.glance):
            return last
        return _Verdict(time_s, glance, self._worth_of(picture))
