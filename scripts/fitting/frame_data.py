"""The pictures that the frame network is fitted on, and a pool of training views made from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import trange

from endostudio.vision.quality import INPUT_SIDE, network_input
from endostudio.vision.synthetic import Exam
from endostudio.vision.training.frame_augmentation import FrameLabels, augmented
from endostudio.vision.types import Modality, Quality, Rgb
from scripts.fitting.public_data import Still, stills

GENERATED = "generated"
PEOPLE = {"face", "person"}

# The light of each set where it is known, and whether its authors chose frames fit to annotate.
_SETS = {
    "frame-quality": (None, False),
    "nbi-wl-edd2020": (None, True),
    "polyps-cvc-clinicdb": (Modality.WL, True),
    "larynx-anatomy-laves": (Modality.WL, True),
    "larynx-contact-nbi": (Modality.NBI, True),
    "larynx-patches-moccia": (Modality.NBI, False),
    "glottis-bagls": (Modality.WL, False),
    "oral-and-throat": (Modality.WL, True),
    "outside-body": (None, True),
}
_WHITE_LIGHT_SOURCES = {"cvc-colondb", "wcebleedgen", "bkai-neopolyp", "segcol", "sinus"}
_FIRST_SEED = 1_000_000
"""Of the generated larynges that are fitted on. Tests and the demo keep below it."""

# The share of the training views that each kind of picture gets.
_SHARES = {
    "people": 0.11,
    "things": 0.15,
    "mouth and nose": 0.15,
    "quality labelled": 0.2,
    "nbi": 0.14,
    "endoscopy": 0.19,
    "larynx drawn": 0.035,
    "pattern": 0.025,
}


@dataclass(frozen=True)
class Picture:
    view: Rgb
    labels: FrameLabels
    source: str
    kind: str
    """A key of `_SHARES`."""
    collection: str = GENERATED
    subject: str = ""
    """What an outside picture shows, or `wl_dye`."""


@dataclass(frozen=True)
class Pool:
    views: NDArray[np.uint8]
    labels: list[FrameLabels]
    sources: list[str]


def public_pictures() -> list[Picture]:
    return [_picture(name, still) for name in _SETS for still in stills(name)]


def _picture(collection: str, still: Still) -> Picture:
    (modality, is_chosen), row = _SETS[collection], still.labels
    if "modality" in row:
        modality = Modality.NBI if row["modality"] == "nbi" else Modality.WL
    elif still.source in _WHITE_LIGHT_SOURCES:
        modality = Modality.WL
    presumed = Quality.INFORMATIVE if is_chosen else None
    quality = Quality(row["quality"]) if "quality" in row else presumed
    subject = row.get("label", row.get("modality", ""))
    kind = {
        "outside-body": "people" if subject in PEOPLE else "things",
        "oral-and-throat": "mouth and nose",
        "frame-quality": "quality labelled",
    }.get(collection, "nbi" if modality is Modality.NBI else "endoscopy")
    labels = FrameLabels(collection == "outside-body", modality, quality)
    return Picture(still.view(), labels, still.source, kind, collection, subject)


def generated_pictures(random: Generator) -> Iterator[Picture]:
    """The demo's larynx, and patterns that show nobody, such as a recorder's colour bars."""
    for seed in range(_FIRST_SEED, _FIRST_SEED + 24):
        exam = Exam(seed, size=(640, 360), badge=False)
        left, top, width, height = exam.view_box
        for index in range(seed % 10, exam.frames, 10):
            view = exam.frame(index)[top : top + height, left : left + width].copy()
            yield Picture(view, FrameLabels(False, *exam.truth(index)), GENERATED, "larynx drawn")
    for _ in range(400):
        yield Picture(*_pattern(random), GENERATED, "pattern")


def _pattern(random: Generator) -> tuple[Rgb, FrameLabels]:
    """Blocks, bars or ramps of random colours: from one flat colour to pure noise."""
    cells = random.choice([1, 1, 2, 3, 8, 24, 64, 256], 2)
    if random.random() < 0.6:
        cells[1] = cells[0]
    colours = random.integers(256, size=(*cells, 3), dtype=np.uint8)
    if random.random() < 0.2 and cells.max() < 8:
        colours[:] = (
            random.choice([0, 255, random.integers(256)]) if cells.max() == 1 else colours[..., :1]
        )
    method = int(random.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR]))
    view = np.asarray(cv2.resize(colours, (256, 256), interpolation=method), np.uint8)
    flat = Quality.UNDEREXPOSED if view.max() < 55 else Quality.BLURRED
    return view, FrameLabels(False, None, flat if cells.max() == 1 else None)


def pool_of(pictures: Sequence[Picture], size: int, random: Generator) -> Pool:
    """Large sources get less say than their size, so that no one camera defines a class."""
    counts = Counter((one.kind, one.source) for one in pictures)
    weights = np.array([counts[one.kind, one.source] ** -0.7 for one in pictures])
    weights[[one.subject == "face" for one in pictures]] *= 3
    kinds = np.array([one.kind for one in pictures])
    for kind, share in _SHARES.items():
        weights[kinds == kind] *= share / weights[kinds == kind].sum()
    drawn = [pictures[at] for at in random.choice(len(pictures), size, p=weights / weights.sum())]
    views, labels = np.zeros((size, INPUT_SIDE, INPUT_SIDE, 3), np.uint8), []
    for at in trange(size, desc="Making views", disable=None):
        picture = drawn[at]
        if random.random() < (0.5 if picture.kind == "pattern" else 0.08):
            views[at], label = network_input(picture.view), picture.labels
        else:
            views[at], label = augmented(picture.view, picture.labels, random)
        labels.append(label)
    return Pool(views, labels, [picture.source for picture in drawn])
