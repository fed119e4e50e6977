"""Training examples for the frame filter, and the fitting of its three detectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from endostudio.vision.quality import FAULTS, Backbone, Description, Detector
from endostudio.vision.types import Quality, Rgb
from scripts.fitting import augment
from scripts.fitting.public_data import Still, stills

FOAM_SOURCE = "wcebleedgen"

# Each detector sees only what bears on its fault: with so few frames, anything more lets it
# learn which hospital a frame came from. The number scales the standardised features.
FEATURES = {
    Quality.UNDEREXPOSED: {"light": 3},
    Quality.SPECULAR: {"glare": 3, "focus": 1, "texture": 0.3, "content": 0.3},
    Quality.BLURRED: {"focus": 2, "glare": 1, "texture": 0.3, "content": 0.3},
}
STRENGTH = 0.1

# Sets without quality labels, and the step between the frames taken. Their authors chose frames
# fit to annotate, so these count as informative, with little weight.
_PRESUMED_INFORMATIVE = {
    "nbi-wl-edd2020": 2,
    "polyps-cvc-clinicdb": 4,
    "larynx-anatomy-laves": 6,
    "larynx-contact-nbi": 3,
}
_VARIANTS = 8
_WEIGHTS = {"labelled": 1 / _VARIANTS, "presumed": 0.1, "synthetic": 0.05}


@dataclass(frozen=True)
class Example:
    description: Description
    quality: Quality
    kind: str
    group: str


def examples(backbone: Backbone) -> list[Example]:
    random = np.random.default_rng(0)
    labelled = [still for still in stills("frame-quality") if not still.from_a_clip]
    presumed = [
        still
        for name, step in _PRESUMED_INFORMATIVE.items()
        for still in list(stills(name))[::step]
    ]
    foams = [
        still.view()
        for still in labelled
        if still.source == FOAM_SOURCE and still.labels["quality"] == Quality.SPECULAR
    ]
    return [
        Example(backbone.describe(view), quality, kind, still.group)
        for still in tqdm(labelled + presumed, "Describing frames", disable=None)
        for view, quality, kind in _variants(still, foams, random)
    ]


def _variants(
    still: Still, foams: Sequence[Rgb], random: Generator
) -> Iterator[tuple[Rgb, Quality, str]]:
    def varied(view: Rgb) -> Rgb:
        view = augment.reframed(view, random)
        if random.random() < 0.6:
            view = augment.recorded(augment.recoloured(view, random), random)
        return augment.masked(view, random)

    view = still.view()
    quality = Quality(still.labels.get("quality", Quality.INFORMATIVE))
    kind, count = ("labelled", _VARIANTS) if "quality" in still.labels else ("presumed", 2)
    yield view, quality, kind
    for _ in range(count - 1):
        yield varied(view), quality, kind
    if quality == Quality.INFORMATIVE:
        foam = foams[random.integers(len(foams))]
        wet = (
            augment.foamy(view, foam, random)
            if random.random() < 0.5
            else augment.glaring(view, random)
        )
        yield varied(wet), Quality.SPECULAR, "synthetic"
        yield varied(augment.darkened(view, random)), Quality.UNDEREXPOSED, "synthetic"
        for _ in range(2):
            yield varied(augment.blurred(view, random)), Quality.BLURRED, "synthetic"


def fit(training: Sequence[Example]) -> dict[Quality, Detector]:
    detectors = {}
    for fault in FAULTS:
        detectors[fault] = _fit_detector(fault, training, STRENGTH)
        # The next detector is only asked about frames that are free of this fault.
        training = [example for example in training if example.quality != fault]
    return detectors


def _fit_detector(fault: Quality, training: Sequence[Example], strength: float) -> Detector:
    names = FEATURES[fault]
    blocks = [np.array([example.description[name] for example in training]) for name in names]
    scales = [
        names[name] / (block.std(axis=0) + 1e-3) for name, block in zip(names, blocks, strict=True)
    ]
    features = np.hstack(blocks) * np.concatenate(scales)
    centre = features.mean(axis=0)
    regression = LogisticRegression(C=strength, max_iter=500).fit(
        features - centre,
        [example.quality == fault for example in training],
        sample_weight=[_WEIGHTS[example.kind] for example in training],
    )
    slopes = regression.coef_[0]
    ends = np.cumsum([len(scale) for scale in scales])[:-1]
    weights = np.split(slopes * np.concatenate(scales), ends)
    return Detector(
        dict(zip(names, weights, strict=True)), float(regression.intercept_[0] - slopes @ centre)
    )
