"""The HRME figures of docs/hrme.md. None of them is from a real HRME image.

python benchmarks/hrme.py [nuclei] [bundle] [generator] [visible]
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from endostudio.vision.encoding import write_png
from endostudio.vision.examples import Example, ExampleSet
from endostudio.vision.formats import Split
from endostudio.vision.hrme import BOUNDARY, Field, Verdict, judge, measure
from endostudio.vision.hrme.field import grey_of
from endostudio.vision.hrme.measuring import describe
from endostudio.vision.hrme.nuclei import find_nuclei, levelled
from endostudio.vision.hrme.synthetic import CALIBRATION, UM_PER_PX, probe_image
from endostudio.vision.hrme.synthetic.bundle import through_bundle
from endostudio.vision.serving.card import ModelLabel
from endostudio.vision.shapes import Kind, Shape, runs_of
from endostudio.vision.training.preparing import prepared
from endostudio.vision.training.recipes.hrme_visible import RECIPE
from endostudio.vision.training.run import train
from endostudio.vision.training.session import Session
from scripts.fitting.nuclei import dsb_files, read_dsb
from scripts.fitting.public_data import root

FLAWS = ("keratin", "saturation", "blur", "dim")
REDUCED = {"size": 128, "width": 8, "epochs": 30, "learning_rate": 0.003}


def matches(truth: np.ndarray, found: np.ndarray) -> tuple[int, int, int]:
    """Pairs with an IoU above 0.5, which are one to one; true nuclei; found nuclei."""
    shared = np.zeros((int(truth.max()) + 1, int(found.max()) + 1))
    np.add.at(shared, (truth, found), 1)
    true, given = shared.sum(axis=1)[1:], shared.sum(axis=0)[1:]
    pairs = 3 * shared[1:, 1:] > true[:, None] + given
    return int(pairs.sum()), np.count_nonzero(true), np.count_nonzero(given)


def scores(counts: list[tuple[int, int, int]]) -> dict[str, float]:
    hits, true, found = np.array(counts).T
    return {
        "images": len(counts),
        "nuclei": int(true.sum()),
        "f1_pooled": round(2 * hits.sum() / (true + found).sum(), 3),
        "f1_by_image": round(np.mean((2 * hits / np.maximum(true + found, 1))[true > 0]), 3),
        "precision": round(hits.sum() / found.sum(), 3),
        "recall": round(hits.sum() / true.sum(), 3),
    }


def nuclei() -> dict[str, Any]:
    pairs = [read_dsb(file) for file in dsb_files(root(), held_out=True)]
    figures = scores([matches(truth, find_nuclei(grey)) for grey, truth in pairs])
    crowded, _ = max(pairs, key=lambda pair: pair[1].max() / pair[1].size)
    start = time.process_time()
    find_nuclei(np.tile(crowded, (4, 4))[:960, :960])
    return figures | {"cpu_seconds_960": round(time.process_time() - start, 2)}


def bundle() -> dict[str, Any]:
    """Held-out images, scaled to nuclei 16 pixels wide, tiled, and seen through a small probe."""
    chance, side = np.random.default_rng(0), 480
    field = Field(x=240, y=240, radius=230)
    inside, counts, abnormal = field.mask((side, side)), [], []
    for grey, truth in map(read_dsb, dsb_files(root(), held_out=True)):
        areas = np.unique(truth[truth > 0], return_counts=True)[1]
        zoom = 8 / np.sqrt(np.median(areas) / np.pi)
        scene = cv2.resize(levelled(grey), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        truth = cv2.resize(truth, scene.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        (tile_row, row), (tile_column, column) = (
            np.divmod(np.arange(side), n) for n in truth.shape
        )
        tiled, tiles = truth[np.ix_(row, column)] * inside, 100 * tile_row[:, None] + tile_column
        numbers = (tiled + 10_000 * tiles) * (tiled > 0)
        truth = np.unique(numbers, return_inverse=True)[1].astype(np.int32)
        image = through_bundle(35 + 130 * scene[np.ix_(row, column)], field, chance)
        counts.append(matches(truth, find_nuclei(grey_of(image))))
        measured = measure(image, 2 * field.radius * UM_PER_PX)
        true = CALIBRATION.abnormal(list(describe(truth, inside, UM_PER_PX))).sum()
        abnormal.append((true, CALIBRATION.abnormal(measured.nuclei).sum()))
    true, found = np.array(abnormal).T
    return scores(counts) | {"abnormal_count_error": round(abs(found - true).sum() / true.sum(), 3)}


def generator() -> dict[str, Any]:
    """Ten images without a flaw, and ten with each, which covers 15% to 85% of the field."""
    chance, seconds, clean, held = np.random.default_rng(0), [], [], []
    verdicts: dict[str, Counter[str]] = {"nd": Counter(), "nd_ci": Counter()}
    for seed in range(50):
        flaws = {FLAWS[seed % 5]: chance.uniform(0.15, 0.85)} if seed % 5 < 4 else {}
        scene = probe_image(seed, abnormal_per_mm2=chance.uniform(30, 400), **flaws)
        start = time.process_time()
        judged = judge(measure(scene.image), CALIBRATION)
        seconds.append(time.process_time() - start)
        truth = Verdict.NEOPLASTIC if scene.density > BOUNDARY else Verdict.BENIGN
        for name, verdict in (("nd", judged.nd_verdict), ("nd_ci", judged.verdict)):
            outcomes = {truth: "right", Verdict.CANNOT_CLASSIFY: "cannot classify"}
            verdicts[name][outcomes.get(verdict, "wrong")] += 1
        if judged.interval:
            held.append(judged.interval.low <= scene.density <= judged.interval.high)
        if not flaws:
            clean.append(matches(scene.nuclei, find_nuclei(grey_of(scene.image))))
    return verdicts | {
        "intervals": len(held),
        "holding_the_truth": int(sum(held)),
        "flawless": scores(clean),
        "median_cpu_seconds": round(np.median(seconds), 2),
    }


def visible() -> dict[str, Any]:
    """20 patients of three images, from a probe of half the width, each with two flaws."""
    chance, examples, start = np.random.default_rng(0), [], time.process_time()
    splits = [Split.TRAIN] * 10 + [Split.VAL] * 4 + [Split.TEST] * 6
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for seed in range(60):
            flaws = {str(one): chance.uniform(0.05, 0.3) for one in chance.choice(FLAWS, 2, False)}
            density = chance.uniform(30, 400)
            frame, mask = probe_image(
                seed, abnormal_per_mm2=density, diameter_um=395, **flaws
            ).cropped()
            write_png(file := folder / f"{seed}.png", frame)
            shapes, size = [Shape(Kind.MASK, 0, runs=runs_of(mask))], frame.shape[1::-1]
            examples.append(
                Example(file.stem, file, size, shapes, f"P{seed // 3}", splits[seed // 3])
            )
        options = RECIPE.options_from(REDUCED | {"probe_diameter_um": 395})
        data = prepared(RECIPE, ExampleSet([ModelLabel(name="Visible nuclei")], examples), options)
        epochs: list[Any] = []
        session = Session(folder / "model", folder / "work", folder, on_epoch=epochs.append)
        evaluation = train(RECIPE, data, options, session)
    (section,) = (one for one in evaluation.sections if one.title == "Inside the field of view")
    return {
        "validation_iou": [round(epoch.score, 3) for epoch in epochs],
        "test": [row[1:] for row in section.tables[0].rows if row[0] == "Test"],
        "cpu_seconds": round(time.process_time() - start),
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nuclei, bundle, generator, visible)}
    print(json.dumps({name: parts[name]() for name in sys.argv[1:] or parts}))
