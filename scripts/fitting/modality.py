"""Training examples for the colour model, and its fitting."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from tqdm import tqdm

from endostudio.vision.modality import ColourModel
from endostudio.vision.modality_features import colour_features
from endostudio.vision.types import Rgb
from scripts.fitting import augment
from scripts.fitting.public_data import Still, stills

# Sets of one modality, and the step between the frames taken.
_WHOLE_SETS = {
    "larynx-contact-nbi": ("nbi", 1),
    "larynx-patches-moccia": ("nbi", 5),
    "larynx-anatomy-laves": ("wl", 3),
    "polyps-cvc-clinicdb": ("wl", 2),
    "glottis-bagls": ("wl", 2),
}
_WHITE_LIGHT_SOURCES = {"cvc-colondb", "wcebleedgen", "bkai-neopolyp"}
_VARIANTS = 5
_MEMBERS = 5


@dataclass(frozen=True)
class Example:
    features: NDArray[np.float32]
    label: str
    group: str
    simulated: bool
    """Whether the label was made by changing the colours of a white-light frame."""


def labelled_stills() -> Iterator[tuple[Still, str]]:
    """Every still whose modality is known: `nbi`, `wl` or `wl_dye`."""
    for still in stills("nbi-wl-edd2020"):
        yield still, still.labels["modality"]
    for name, (label, step) in _WHOLE_SETS.items():
        yield from ((still, label) for still in list(stills(name))[::step])
    for still in stills("frame-quality"):
        if still.source in _WHITE_LIGHT_SOURCES:
            yield still, "wl"


def examples() -> list[Example]:
    random = np.random.default_rng(0)
    return [
        Example(features, shown, still.group, simulated=shown != label)
        for still, label in tqdm(list(labelled_stills()), "Describing frames", disable=None)
        for view, shown in _variants(still.view(), label, random)
        if (features := colour_features(view)) is not None
    ]


def _variants(view: Rgb, label: str, random: Generator) -> Iterator[tuple[Rgb, str]]:
    def varied(view: Rgb) -> Rgb:
        if random.random() < 0.4:  # Close-ups of both kinds, or flatness would mean NBI.
            side = random.integers(60, 130)
            top, left = random.integers(len(view) - side, size=2)
            view = cv2.resize(view[top : top + side, left : left + side], view.shape[:2])
        if random.random() < 0.2:
            view = augment.defocused(view, random)
        view = augment.rebalanced(augment.reframed(view, random), random)
        if random.random() < 0.4:
            view = augment.streamed(view, random)
        return augment.masked(augment.recorded(view, random), random)

    yield view, label
    view = cv2.resize(view, (160, 160), interpolation=cv2.INTER_AREA)
    for _ in range(_VARIANTS):
        yield varied(view), label
    if label == "wl" and np.ptp(view, axis=2).mean() > 10:
        for _ in range(2):
            yield varied(augment.dyed(view, random)), "wl_dye"
            yield varied(augment.tinted(view, random)), "wl"
        yield varied(augment.narrow_band(view, random)), "nbi"


def fit(training: Sequence[Example]) -> ColourModel:
    features = np.array([example.features for example in training])
    centre, spread = features.mean(axis=0), features.std(axis=0)
    nbi = [example.label == "nbi" for example in training]
    networks = [
        MLPClassifier(
            (16,), alpha=0.1, batch_size=256, learning_rate_init=0.005, tol=1e-3, random_state=seed
        ).fit((features - centre) / spread, nbi, sample_weight=_weights(training))
        for seed in range(_MEMBERS)
    ]
    # Side by side, the members are one wider network that gives their mean log-odds.
    hidden = np.hstack([network.coefs_[0] for network in networks]) / spread[:, np.newaxis]
    return ColourModel(
        hidden_weights=hidden,
        hidden_bias=np.hstack([network.intercepts_[0] for network in networks]) - centre @ hidden,
        output_weights=np.vstack([network.coefs_[1] for network in networks])[:, 0] / _MEMBERS,
        output_bias=np.mean([network.intercepts_[1] for network in networks]),
    )


def _weights(training: Sequence[Example]) -> NDArray[np.float64]:
    """Shrink the say of the large sources, so that no one processor defines a modality."""
    kinds = [(example.group.partition(":")[0], example.label) for example in training]
    counts = Counter(kinds)
    weights = np.array([counts[kind] ** -0.5 for kind in kinds])
    # Simulated NBI is a rough likeness: it widens the real examples and must not outvote them.
    weights[[example.simulated and example.label == "nbi" for example in training]] *= 0.3
    return weights / weights.mean()
