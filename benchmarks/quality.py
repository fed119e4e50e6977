"""How well the frame filter tells informative frames from the rest. See docs/frame-classes.md.

The held-out figures refit the detectors, and choose their settings, without the frames scored.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.stats import binomtest
from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).parents[1]))

from scripts.fitting.quality import FOAM_SOURCE, Example, examples, fit

from endostudio.vision.quality import INPUT_SIDE, Backbone, QualityModel, classify
from endostudio.vision.types import Quality
from scripts.fitting.public_data import Still, group_folds, stills

UNLABELLED_SETS = [
    "glottis-bagls",
    "larynx-anatomy-laves",
    "larynx-contact-nbi",
    "polyps-cvc-clinicdb",
    "nbi-wl-edd2020",
]
# Sources that are one hospital's or one challenge's, and so are left out together.
SAME_ORIGIN = {"cvc-clinicdb": "cvc-colondb", "ead2019": "edd2020"}


def held_out(
    folds: Sequence[set[str]], scored: Sequence[Still], training: Sequence[Example]
) -> dict[str, Any]:
    backbone = Backbone()
    answers = []
    for groups in tqdm(folds, "Refitting", disable=None):
        detectors = fit([example for example in training if example.group not in groups])
        for still in scored:
            if still.group in groups:
                answer, _ = classify(backbone.describe(still.view()), detectors)
                answers.append((Quality(still.labels["quality"]), answer))
    return figures(answers)


def figures(answers: Sequence[tuple[Quality, Quality]]) -> dict[str, Any]:
    good = Quality.INFORMATIVE
    right = sum((truth == good) == (answer == good) for truth, answer in answers)
    counts = Counter(answers)
    return {
        "frames": len(answers),
        "informative_or_not": round(right / len(answers), 4),
        "interval_95": np.round(binomtest(right, len(answers)).proportion_ci(), 3).tolist(),
        "four_classes": round(sum(counts[each, each] for each in Quality) / len(answers), 4),
        "answers_by_truth": {
            truth: {answer: counts[truth, answer] for answer in Quality} for truth in Quality
        },
    }


def source_folds(scored: Sequence[Still], training: Sequence[Example]) -> list[set[str]]:
    folds: dict[str, set[str]] = {}
    for group in {each.group for each in [*scored, *training]}:
        source = group.partition(":")[0]
        # The clips are never fitted on, so one fold serves them all.
        origin = "clips" if source.endswith("-video") else SAME_ORIGIN.get(source, source)
        folds.setdefault(origin, set()).add(group)
    return [fold for origin, fold in sorted(folds.items()) if origin != FOAM_SOURCE]


def shipped_answers(name: str) -> Counter[Quality]:
    model = QualityModel()
    return Counter(model.assess([still.view()])[0].quality for still in stills(name))


def milliseconds_per_frame(scored: Sequence[Still]) -> float:
    model = QualityModel(threads=1)
    views = [cv2.resize(still.view(), (INPUT_SIDE * 5 // 4, INPUT_SIDE)) for still in scored]
    start = time.process_time()
    model.assess(views)
    return round(1000 * (time.process_time() - start) / len(views), 2)


def main() -> None:
    cv2.setNumThreads(1)
    scored = [still for still in stills("frame-quality") if still.source != FOAM_SOURCE]
    speed = milliseconds_per_frame(scored)
    training = examples(Backbone())
    by_group = group_folds([still.group for still in scored], 5)
    results = {
        "groups_held_out": held_out(by_group, scored, training),
        "sources_held_out": held_out(source_folds(scored, training), scored, training),
        "fitted_on_but_never_scored": FOAM_SOURCE,
        "shipped_model_on": {name: shipped_answers(name) for name in UNLABELLED_SETS},
        "ms_per_frame": speed,
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
