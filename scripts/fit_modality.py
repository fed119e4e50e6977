"""Fit the shipped colour model on the public data: `python -m scripts.fit_modality`."""

from dataclasses import asdict

from endostudio.vision.modality import SHIPPED
from endostudio.vision.types import Modality
from scripts.fitting.modality import examples, fit
from scripts.fitting.model_files import write_model


def main() -> None:
    layers = asdict(fit(examples()))
    write_model(SHIPPED, {"task": "modality", "labels": list(Modality), "layers": layers})


if __name__ == "__main__":
    main()
