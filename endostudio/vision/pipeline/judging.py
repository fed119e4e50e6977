"""What each frame is worth, kept in a few bytes so that memory stays flat."""

from array import array
from dataclasses import dataclass
from functools import cache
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
    quality: Quality
    sharpness: float
    nbi_probability: float
    embedding: bytes


class Judge:
    def __init__(self, masks: tuple[Box, ...]) -> None:
        self._masks = masks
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
        verdict = self._last = self._verdict_on(view.cut_from(rgb) if view else rgb, screen.time_s)
        self.times_s.append(screen.time_s)
        self.qualities.append(
            list(Quality).index(verdict.quality if view else Quality.UNDEREXPOSED)
        )
        self.sharpness.append(verdict.sharpness)
        self.nbi_probabilities.append(verdict.nbi_probability if view else NO_COLOUR)
        self.embeddings += verdict.embedding

    def _verdict_on(self, picture: Rgb, time_s: float) -> _Verdict:
        glance, last = _Glance.of(picture), self._last
        # Stills all have the time 0, so each is judged.
        if last and 0 < time_s - last.time_s < _SHARED_FOR_S and glance.resembles(last.glance):
            return last
        (found,) = _model().assess([picture])
        embedding = np.rint(found.embedding * EMBEDDING_SCALE).astype(np.int8).tobytes()
        return _Verdict(
            time_s, glance, found.quality, found.sharpness, nbi_probability(picture), embedding
        )
