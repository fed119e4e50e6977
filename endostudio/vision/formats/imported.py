"""What every format is read into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from endostudio.vision import consensus
from endostudio.vision.decoding.annotated import StillHeader
from endostudio.vision.formats.model import Label, Split
from endostudio.vision.formats.notes import Note
from endostudio.vision.shapes import Shape, Size


@dataclass(frozen=True)
class Answer:
    """One rater's shapes, fitted to the upright image. No shapes means "no finding"."""

    shapes: Sequence[Shape]
    rater: str = ""
    lead_time: float | None = None


@dataclass
class ImportedImage:
    path: str
    """Where it is in the input, or what the annotations call it. It may name a patient."""
    size: Size
    """Upright."""
    file: Path | None = None
    """To be opened through `vision.decoding`. None if the image is missing."""
    header: StillHeader | None = None
    answers: list[Answer] = field(default_factory=list)
    """One or more."""
    split: Split | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    """The columns or fields that the input has for this image."""

    def agreed_shapes(self) -> list[Shape] | None:
        """What most raters marked. None if they share no shape, yet most of them saw something."""
        shapes = consensus.majority([answer.shapes for answer in self.answers], self.size)
        saw_nothing = sum(not answer.shapes for answer in self.answers)
        return shapes if shapes or 2 * saw_nothing > len(self.answers) else None


@dataclass(frozen=True)
class ImportedSet:
    format: str
    """The title of the format that was recognised."""
    labels: Sequence[Label]
    images: Sequence[ImportedImage]
    notes: Sequence[Note]
    """What is left out or changed, and why."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for image in self.images for name in image.fields))
