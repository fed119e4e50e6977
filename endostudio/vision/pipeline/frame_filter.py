"""A trained `frame-quality` model, in place of the built-in filter's classes."""

from pathlib import Path

from endostudio.vision.errors import BadInput
from endostudio.vision.serving.card import Task
from endostudio.vision.serving.loading import load_classifier
from endostudio.vision.serving.qualities import quality_of
from endostudio.vision.types import Quality, Rgb


class FrameFilter:
    def __init__(self, folder: Path) -> None:
        self._classifier = load_classifier(folder)
        card = self._classifier.card
        codes = [str(quality_of(label)) for label in card.labels]
        if card.task != Task.FRAME_QUALITY or sorted(codes) != sorted(Quality):
            raise BadInput(f"This is not a frame-quality model, of {', '.join(Quality)}.")
        self._qualities = list(map(Quality, codes))

    def quality_of(self, view: Rgb) -> Quality:
        return self._qualities[self._classifier.probabilities(view).argmax()]
