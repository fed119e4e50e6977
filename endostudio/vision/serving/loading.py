"""From a model's folder to something that answers."""

import pkgutil
from pathlib import Path

from endostudio.vision.errors import BadInput
from endostudio.vision.serving.card import ModelCard
from endostudio.vision.serving.classes import Classifier
from endostudio.vision.serving.findings import Outliner
from endostudio.vision.serving.graph import Graph

OUTLINERS = {
    "pixels": "endostudio.vision.serving.pixels:PixelOutliner",
    "instances": "endostudio.vision.serving.instances:InstanceOutliner",
    "yolo": "endostudio.vision.serving.yolo:YoloOutliner",
}
CLASSIFIERS = {
    "classes": "endostudio.vision.serving.classes:Classifier",
    "frame-network": "endostudio.vision.serving.frame_filter:NetworkClassifier",
}


def load_outliner(folder: Path, threads: int = 0) -> Outliner:
    card = ModelCard.read(folder)
    if card.output not in OUTLINERS:
        raise BadInput("This model gives classes, not outlines.")
    return pkgutil.resolve_name(OUTLINERS[card.output])(card, Graph(folder, threads))


def load_classifier(folder: Path, threads: int = 0) -> Classifier:
    card = ModelCard.read(folder)
    if card.output not in CLASSIFIERS:
        raise BadInput("This model gives outlines, not classes.")
    return pkgutil.resolve_name(CLASSIFIERS[card.output])(card, Graph(folder, threads))
