"""How well colour alone tells NBI from white light. See docs/frame-classes.md.

Every figure on stills refits the model without the group, or the source, that is scored.
"""

import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

sys.path.insert(0, str(Path(__file__).parents[1]))

from endostudio.vision.modality_features import colour_features
from scripts.fitting.modality import Example, examples, fit, labelled_stills

from endostudio.vision.modality import nbi_probability, of_still
from endostudio.vision.quality import INPUT_SIDE
from endostudio.vision.types import Modality
from scripts.fitting.public_data import Still, group_folds

Labelled = tuple[Still, str]
Marks = dict[tuple[str, str], list[bool]]
"""For each source and label, whether each still was told rightly."""

# The other sources are white light from one site each; they are left out with one of these.
SOURCE_FOLDS = [
    {"edd2020"},
    {"ce-nbi", "laves", "bagls", "wcebleedgen"},
    {"moccia", "cvc-clinicdb", "cvc-colondb", "bkai-neopolyp"},
]


def mark(
    folds: Sequence[set[str]], scored: Sequence[Labelled], training: Sequence[Example]
) -> Marks:
    marks: Marks = {}
    for groups in tqdm(folds, "Refitting", disable=None):
        model = fit([example for example in training if example.group not in groups])
        for still, label in scored:
            if still.group in groups:
                answer = of_still(model.probability(colour_features(still.view())), badge=None)
                right = (answer == Modality.NBI) == (label == "nbi")
                marks.setdefault((still.source, label), []).append(right)
    return marks


def figures(marks: Marks) -> dict[str, Any]:
    everything = [right for kind in marks.values() for right in kind]
    return {
        "stills": len(everything),
        "nbi_or_not": round(sum(everything) / len(everything), 4),
        "right": {" ".join(kind): f"{sum(row)}/{len(row)}" for kind, row in sorted(marks.items())},
    }


def milliseconds_per_frame(scored: Sequence[Labelled]) -> float:
    views = [cv2.resize(still.view(), (INPUT_SIDE * 5 // 4, INPUT_SIDE)) for still, _ in scored]
    start = time.process_time()
    for view in views:
        nbi_probability(view)
    return round(1000 * (time.process_time() - start) / len(views), 2)


def main() -> None:
    cv2.setNumThreads(1)
    scored = list(labelled_stills())
    edd = [(still, label) for still, label in scored if still.source == "edd2020"]
    others = [(still, label) for still, label in scored if still.source != "edd2020"]
    speed = milliseconds_per_frame(edd)
    training = examples()

    edd_folds = [{group} for group in sorted({still.group for still, _ in edd})]
    other_folds = group_folds([still.group for still, _ in others], 4)
    source_folds = [
        {still.group for still, _ in scored if still.source in sources} for sources in SOURCE_FOLDS
    ]
    results = {
        "edd2020_groups_held_out": figures(mark(edd_folds, edd, training)),
        "other_groups_held_out": figures(mark(other_folds, others, training)),
        "sources_held_out": figures(mark(source_folds, scored, training)),
        "ms_per_frame": speed,
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
