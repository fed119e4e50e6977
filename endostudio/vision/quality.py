"""Is a frame worth an expert's time? Informative, or else blurred, specular or underexposed.

A fixed network and plain statistics describe the view; one linear detector per fault reads that.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from endostudio.vision.onnx_options import session_options
from endostudio.vision.quality_features import INPUT_SIDE, Vector, measure
from endostudio.vision.types import Quality, Rgb

__all__ = ["INPUT_SIDE", "Assessment", "QualityModel"]

SHIPPED = Path(__file__).parent / "models" / "quality"

FAULTS = (Quality.UNDEREXPOSED, Quality.SPECULAR, Quality.BLURRED)
"""In order of precedence: focus cannot be judged in the dark, or through foam."""

_EMBEDDING_SIZE = 64

Description = Mapping[str, Vector]
"""A view's features, by name: light, focus, glare, sharpness, texture and content."""


@dataclass(frozen=True)
class Assessment:
    quality: Quality
    probabilities: tuple[float, ...]
    """In `Quality`'s order."""
    sharpness: float
    """Higher is sharper. Comparable between the frames of one recording."""
    embedding: Vector
    """A unit vector. The dot product of two is near 1 for near-duplicates."""


class Backbone:
    """The part of the model that is not fitted to endoscopy."""

    def __init__(self, folder: Path = SHIPPED, threads: int = 1) -> None:
        options = session_options(threads)
        self._session = onnxruntime.InferenceSession(
            folder / "backbone.onnx", options, providers=["CPUExecutionProvider"]
        )

    def describe(self, view: Rgb) -> Description:
        measures = measure(view)
        texture, content = self._session.run(None, {"patch": measures.patch[np.newaxis]})
        return {
            "light": measures.light,
            "focus": measures.focus,
            "glare": measures.glare,
            "sharpness": np.array([measures.sharpness], np.float32),
            "texture": texture[0],
            "content": content[0],
        }


@dataclass(frozen=True)
class Detector:
    """A logistic regression for one fault, on the features that it has weights for."""

    weights: Mapping[str, Vector]
    bias: float

    def probability(self, description: Description) -> float:
        logit = self.bias + sum(description[name] @ row for name, row in self.weights.items())
        return float(1 + np.tanh(logit / 2)) / 2


def classify(
    description: Description, detectors: Mapping[Quality, Detector]
) -> tuple[Quality, tuple[float, ...]]:
    """The likeliest class, and every class's probability in `Quality`'s order."""
    chances = {Quality.INFORMATIVE: 1.0}
    for fault in FAULTS:
        chances[fault] = chances[Quality.INFORMATIVE] * detectors[fault].probability(description)
        chances[Quality.INFORMATIVE] -= chances[fault]
    return max(chances, key=chances.__getitem__), tuple(chances[quality] for quality in Quality)


class QualityModel:
    """The frame filter in `folder` (`backbone.onnx` and `model.json`), or else the shipped one."""

    def __init__(self, folder: Path | None = None, threads: int = 1) -> None:
        folder = folder or SHIPPED
        fitted = json.loads((folder / "model.json").read_text())
        self._backbone = Backbone(folder, threads)
        self._usual_content = np.array(fitted["usual_content"], np.float32)
        self._detectors = {
            Quality(fault): Detector(
                {name: np.array(row, np.float32) for name, row in detector["weights"].items()},
                detector["bias"],
            )
            for fault, detector in fitted["detectors"].items()
        }

    def assess(self, views: Sequence[Rgb]) -> list[Assessment]:
        # One at a time: on a CPU a batch is no quicker, as it falls out of the cache.
        return [self._assess(self._backbone.describe(view)) for view in views]

    def _assess(self, description: Description) -> Assessment:
        quality, probabilities = classify(description, self._detectors)
        sharpness = float(description["sharpness"][0])
        return Assessment(quality, probabilities, sharpness, self._embed(description["content"]))

    def _embed(self, content: Vector) -> Vector:
        # Channels come in no meaningful order, so adding them in groups is a random projection.
        folded = (content - self._usual_content).reshape(-1, _EMBEDDING_SIZE).sum(axis=0)
        return folded / np.linalg.norm(folded)
