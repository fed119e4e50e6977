"""A dataset's frames under our four classes, whatever its own labels are called."""

from dataclasses import replace

from endostudio.vision.errors import BadInput
from endostudio.vision.examples import Example, ExampleSet
from endostudio.vision.formats import LabelKind, Split
from endostudio.vision.serving.card import ModelLabel
from endostudio.vision.serving.qualities import label_of, quality_of
from endostudio.vision.shapes import Kind, Shape
from endostudio.vision.training.preparing import leaving_out
from endostudio.vision.training.recipes.frame_quality import QualityOptions
from endostudio.vision.types import Quality

ORDER = list(Quality)


def quality_frames(data: ExampleSet, options: QualityOptions) -> ExampleSet:
    """The labels are always all four, in the order of `Quality` and with its codes."""
    meant = [quality_of(label) if label.kind == LabelKind.FRAME else None for label in data.labels]

    def classed(example: Example) -> Example:
        found = {quality for shape in example.shapes if (quality := meant[shape.label])}
        return replace(example, shapes=[Shape(Kind.FRAME, ORDER.index(one)) for one in found])

    def label_for(quality: Quality) -> ModelLabel:
        if quality in meant:
            return data.labels[meant.index(quality)].model_copy(
                update={"code": quality.value, "index": None}
            )
        return label_of(quality)

    data = leaving_out(
        replace(
            data, labels=list(map(label_for, ORDER)), examples=list(map(classed, data.examples))
        ),
        lambda example: len(example.shapes) != 1,
        f"each needs exactly one of the classes {', '.join(ORDER)}",
    )
    learnable = {ORDER[example.label] for example in data.of(Split.TRAIN)}
    if Quality.INFORMATIVE not in learnable or len(learnable) < 2:
        raise BadInput(
            f"The training patients must have frames labelled {ORDER[0]}, and frames with at "
            f"least one of the labels {', '.join(ORDER[1:])}."
        )
    if (patients := len(data.patients(*Split))) < options.folds:
        raise BadInput(
            f"Too few patients: {options.folds} folds need at least {options.folds}. "
            f"This dataset has {patients}."
        )
    return data
