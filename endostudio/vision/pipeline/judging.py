"""What each frame is worth, kept in a few bytes so that memory stays flat."""

from array import array
from functools import cache

import numpy as np

from endostudio.vision.deidentify.geometry import Box, View
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.modality import NO_COLOUR, nbi_probability
from endostudio.vision.pipeline.analysis import EMBEDDING_SCALE
from endostudio.vision.quality import QualityModel
from endostudio.vision.types import Quality

_model = cache(QualityModel)


class Judge:
    def __init__(self, masks: tuple[Box, ...]) -> None:
        self._masks = masks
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
        picture = view.cut_from(rgb) if view else rgb
        (assessment,) = _model().assess([picture])
        quality = assessment.quality if view else Quality.UNDEREXPOSED
        self.times_s.append(screen.time_s)
        self.qualities.append(list(Quality).index(quality))
        self.sharpness.append(assessment.sharpness)
        self.nbi_probabilities.append(nbi_probability(picture) if view else NO_COLOUR)
        self.embeddings += np.rint(assessment.embedding * EMBEDDING_SCALE).astype(np.int8).tobytes()
