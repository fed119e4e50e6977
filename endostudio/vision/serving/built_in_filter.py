"""The frame filter that ships with Endostudio, as a classifier that can be evaluated."""

import numpy as np

from endostudio.vision.quality import QualityModel
from endostudio.vision.serving.card import ModelCard, Task
from endostudio.vision.serving.graph import Floats
from endostudio.vision.serving.qualities import label_of
from endostudio.vision.types import Quality, Rgb


class BuiltInFilter:
    card = ModelCard(
        task=Task.FRAME_QUALITY,
        output="classes",
        labels=list(map(label_of, Quality)),
    )

    def __init__(self) -> None:
        self._model = QualityModel()

    def probabilities(self, view: Rgb) -> Floats:
        (found,) = self._model.assess([view])
        return np.array(found.probabilities, np.float32)
