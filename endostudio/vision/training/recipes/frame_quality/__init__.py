"""Chapter 10's frame classifier: a pretrained network, with its upper layers trained."""

from pydantic import Field, field_validator

from endostudio.vision.serving.card import Task
from endostudio.vision.training.recipe import Options, Recipe


class QualityOptions(Options):
    backbone: str = Field(
        "efficientnet_b0.ra_in1k",
        title="Backbone",
        description="A timm name. The thesis used tf_efficientnet_b7.ra_in1k, which needs a GPU.",
        pattern=r"^[a-z0-9_]+(\.[a-z0-9_-]+)?$",
        max_length=100,
    )
    pretrained: bool = Field(True, title="Start from pretrained weights")
    upper_share: float = Field(0.4, title="Share of the layers to train, from the top", ge=0, le=1)
    size: int = Field(0, title="Picture size in pixels (0: the backbone's own)", ge=0, le=1024)
    epochs: int = Field(8, title="Epochs", ge=1, le=500)
    batch: int = Field(8, title="Batch size", ge=2, le=256)
    learning_rate: float = Field(0.0003, title="Learning rate", gt=0, le=0.1)
    folds: int = Field(0, title="Folds to cross-validate by patient (0: none)", ge=0, le=10)

    @field_validator("size")
    @classmethod
    def _large_enough(cls, size: int) -> int:
        if 0 < size < 32:
            raise ValueError("it must be 0, or at least 32")
        return size

    @field_validator("folds")
    @classmethod
    def _more_than_one(cls, folds: int) -> int:
        if folds == 1:
            raise ValueError("it must be 0, or at least 2")
        return folds


RECIPE = Recipe(
    name="frame-quality",
    title="Frame quality",
    summary=(
        "Sorts frames into informative, blurred, saliva or glare, and too dark. It trains in "
        "minutes with no GPU. Once deployed, it chooses the frames of new uploads."
    ),
    task=Task.FRAME_QUALITY,
    options=QualityOptions,
    fit=f"{__name__}.fitting:fit",
    examples=f"{__name__}.frames:quality_frames",
    more_sections=f"{__name__}.folds:cross_validation",
    fit_share=lambda options: 1 / (1 + options.folds),
)
