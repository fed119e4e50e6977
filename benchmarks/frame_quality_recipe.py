"""How well `frame-quality` sorts unseen groups of frames. See docs/recipes.md.

    python benchmarks/frame_quality_recipe.py [--set name=value] [--folds 10]

With the groups in order, every fourth is for the test. `train` is never given those, and the
figures are worked out here from what `predict` writes. With --folds, `train` is given every frame,
and the figures are those of its cross-validation.
"""

import argparse
import csv
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.lesions import Row, timed
from endostudio.vision.evaluation.record import Evaluation
from endostudio.vision.serving.loading import load_classifier
from endostudio.vision.types import Quality
from scripts.fitting.public_data import root


def rows_of(file: Path) -> list[Row]:
    with file.open(newline="") as table:
        return list(csv.DictReader(table))


def copy_frames(rows: Sequence[Row], folder: Path) -> None:
    folder.mkdir(parents=True)
    for row in rows:
        shutil.copy(root() / "frame-quality" / row["image"], folder)


def train(rows: Sequence[Row], settings: Sequence[str], work: Path) -> dict[str, float]:
    copy_frames(rows, work / "data")
    with (work / "data/labels.csv").open("w", newline="") as table:
        lines = [(Path(row["image"]).name, row["quality"], row["group"]) for row in rows]
        csv.writer(table).writerows([("image", "label", "patient"), *lines])
    options = [word for one in settings for word in ("--set", one)]
    places = "--data", work / "data", "--out", work / "model"
    return timed("train", "frame-quality", *places, *options)


def held_out(rows: Sequence[Row], settings: Sequence[str], work: Path) -> dict[str, Any]:
    groups = sorted({row["group"] for row in rows})[3::4]
    test = [row for row in rows if row["group"] in groups]
    cost = train([row for row in rows if row not in test], settings, work)
    copy_frames(test, work / "test")
    timed("predict", work / "model", work / "test", "--out", work / "answers")
    given = {row["file"]: row["label"] for row in rows_of(work / "answers/predictions.csv")}
    truth = np.array([row["quality"] for row in test])
    answers = np.array([given[Path(row["image"]).name] for row in test])
    return {
        "train": cost,
        "test_frames": len(test),
        "right_and_all": {
            one: [int((answers[truth == one] == one).sum()), int((truth == one).sum())]
            for one in Quality
        },
        "accuracy": round(accuracy_score(truth, answers), 3),
        "macro_f1": round(f1_score(truth, answers, average="macro"), 3),
        "binary_accuracy": round(
            accuracy_score(truth == Quality.INFORMATIVE, answers == Quality.INFORMATIVE), 3
        ),
    }


def cross_validated(rows: Sequence[Row], settings: Sequence[str], work: Path) -> dict[str, Any]:
    cost = train(rows, settings, work)
    sections = Evaluation.read(work / "model").sections
    return {"train": cost} | {
        section.title: {row[0]: row[1:3] for row in section.tables[0].rows}
        for section in sections
        if "cross-validation" in section.title
    }


def cpu_ms_a_frame(model: Path) -> float:
    classifier = load_classifier(model, threads=1)
    picture = np.random.default_rng(0).integers(0, 256, (1080, 1080, 3), np.uint8)
    classifier.probabilities(picture)
    start = time.process_time()
    for _ in range(20):
        classifier.probabilities(picture)
    return round((time.process_time() - start) * 1000 / 20, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--folds", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder, to keep the model in")
    given = parser.parse_args()
    rows, settings = rows_of(root() / "frame-quality/labels.csv"), given.set
    measure = cross_validated if given.folds else held_out
    with tempfile.TemporaryDirectory() as scratch:
        work = given.keep or Path(scratch)
        figures = measure(rows, [*settings, f"folds={given.folds}"], work)
        speed = {"cpu_ms_a_frame": cpu_ms_a_frame(work / "model")}
    print(json.dumps({"options": settings} | figures | speed))


if __name__ == "__main__":
    main()
