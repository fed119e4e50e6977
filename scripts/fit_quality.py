"""Fit the shipped frame filter's detectors on the public data: `python -m scripts.fit_quality`."""

from dataclasses import asdict

import numpy as np

from endostudio.vision.quality import INPUT_SIDE, SHIPPED, Backbone
from endostudio.vision.quality_features import PATCH_SIDE
from endostudio.vision.types import Quality
from scripts.fitting.model_files import write_model
from scripts.fitting.quality import examples, fit


def main() -> None:
    training = examples(Backbone())
    informative = [example for example in training if example.quality == Quality.INFORMATIVE]
    model = {
        "task": "frame-quality",
        "labels": list(Quality),
        "preprocessing": {"input_side": INPUT_SIDE, "patch_side": PATCH_SIDE},
        "detectors": {fault: asdict(detector) for fault, detector in fit(training).items()},
        "usual_content": np.mean([each.description["content"] for each in informative], axis=0),
    }
    write_model(SHIPPED, model)


if __name__ == "__main__":
    main()
