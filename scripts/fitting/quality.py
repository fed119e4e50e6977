"""Training examples for the frame filter, and the fitting of its three detectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from endostudio.vision.quality import FAULTS, Backbone, Description, Detector, classify
from endostudio.vision.types import Quality, Rgb
from scripts.fitting import augment
from scripts.fitting.public_data import Still, group_folds, stills

FOAM_SOURCE = "wcebleedgen"

# How freely each detector may use each kind of feature. The network's are held back: with so few
# frames, they would teach it which hospital a frame came from.
FEATURES = {
    Quality.UNDEREXPOSED: {"light": 6, "focus": 0.5, "texture": 0.1, "content": 0.1},
    Quality.SPECULAR: {"glare": 3, "focus": 1, "texture": 0.3, "content": 0.3},
    Quality.BLURRED: {"focus": 2, "glare": 1, "texture": 0.3, "content": 0.3},
}

# Sets without quality labels, and the step between the frames taken. Their authors chose frames
# fit to annotate, so these count as informative, with little weight.
_PRESUMED_INFORMATIVE = {
    "nbi-wl-edd2020": 2,
    "polyps-cvc-clinicdb": 4,
    "larynx-anatomy-laves": 6,
    "larynx-contact-nbi": 3,
}
_VARIANTS = 8


@dataclass(frozen=True)
class Settings:
    freedom: float
    """The inverse of the penalty on large weights."""
    synthetic_weight: float

    def weight(self, kind: str) -> float:
        presumed_weight = 3 * self.synthetic_weight
        weights = {"presumed": presumed_weight, "synthetic": self.synthetic_weight}
        return weights.get(kind, 1 / _VARIANTS)


_CANDIDATES = [Settings(freedom, weight) for freedom in (0.05, 0.2) for weight in (0.02, 0.05)]


@dataclass(frozen=True)
class Example:
    description: Description
    quality: Quality
    kind: str
    """Where the label is from: `labelled`, `presumed` or `synthetic`."""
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
        if random.random() < 0.2:
            view = augment.captioned(view, random)
        if random.random() < 0.3:
            view = augment.denoised(view, random)
        if random.random() < 0.25:
            view = augment.softened(view, random)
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
        for blur in (augment.defocused, augment.smeared, augment.fringed):
            yield varied(blur(view, random)), Quality.BLURRED, "synthetic"


def fit(training: Sequence[Example]) -> dict[Quality, Detector]:
    """Fit with the settings that do best on groups held out of these same examples."""
    return _fit(training, min(_CANDIDATES, key=lambda each: _held_out_loss(training, each)))


def _held_out_loss(training: Sequence[Example], settings: Settings) -> float:
    scored = [
        example
        for example in training
        if example.kind == "labelled" and not example.group.startswith(FOAM_SOURCE)
    ]
    loss = 0.0
    for held_out in group_folds([example.group for example in scored], 3):
        detectors = _fit([each for each in training if each.group not in held_out], settings)
        for example in scored:
            if example.group in held_out:
                _, (informative, *_) = classify(example.description, detectors)
                loss += (informative - (example.quality == Quality.INFORMATIVE)) ** 2
    return loss


def _fit(training: Sequence[Example], settings: Settings) -> dict[Quality, Detector]:
    detectors = {}
    for fault in FAULTS:
        detectors[fault] = _fit_detector(fault, training, settings)
        # The next detector is only asked about frames that are free of this fault.
        training = [example for example in training if example.quality != fault]
    return detectors


def _fit_detector(fault: Quality, training: Sequence[Example], settings: Settings) -> Detector:
    names = FEATURES[fault]
    blocks = [np.array([example.description[name] for example in training]) for name in names]
    scales = [
        names[name] / (block.std(axis=0) + 1e-3) for name, block in zip(names, blocks, strict=True)
    ]
    features = np.hstack(blocks) * np.concatenate(scales)
    centre = features.mean(axis=0)
    regression = LogisticRegression(C=settings.freedom, max_iter=500).fit(
        features - centre,
        [example.quality == fault for example in training],
        sample_weight=[settings.weight(example.kind) for example in training],
    )
    slopes = regression.coef_[0]
    ends = np.cumsum([len(scale) for scale in scales])[:-1]
    weights = np.split(slopes * np.concatenate(scales), ends)
    return Detector(
        dict(zip(names, weights, strict=True)), float(regression.intercept_[0] - slopes @ centre)
    )
