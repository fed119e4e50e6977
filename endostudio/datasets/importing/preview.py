"""What an upload holds. It has the source's names, so it is a file in quarantine and not a row."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from django.conf import settings

from endostudio.datasets.models import Import
from endostudio.ingest.selectors import limits
from endostudio.platform.jobs.runner import JobRun, Superseded
from endostudio.vision.errors import BadInput
from endostudio.vision.formats import (
    ImportedImage,
    ImportedSet,
    ImportLimits,
    read_dataset,
    usual_patient_rule,
)
from endostudio.vision.formats.notes import Note
from endostudio.vision.formats.readers import assembly
from endostudio.vision.pipeline import isolated
from endostudio.vision.types import Progress

FILE = "preview.json"
MISSING = "The image is not in the upload."
# The preview holds them all, and is worked out again at each change of a choice.
MOST_IMAGES = 10_000


@dataclass(frozen=True)
class SourceLabel:
    id: int
    name: str
    code: str
    kind: str
    shapes: int


@dataclass(frozen=True)
class Entry:
    """One image."""

    path: str
    fields: dict[str, str]
    split: str
    answers: int
    checksum: str
    problem: str


@dataclass(frozen=True)
class Preview:
    format: str
    labels: list[SourceLabel]
    entries: list[Entry]
    columns: list[str]
    patient_column: str
    notes: list[str]

    def save(self, source: Import) -> None:
        (source.folder / FILE).write_text(json.dumps(asdict(self)))

    @classmethod
    def of(cls, source: Import) -> Self:
        stored = json.loads((source.folder / FILE).read_text())
        stored["labels"] = [SourceLabel(**label) for label in stored["labels"]]
        stored["entries"] = [Entry(**entry) for entry in stored["entries"]]
        return cls(**stored)


@contextmanager
def opened(run: JobRun, source: Import, progress: Progress) -> Iterator[ImportedSet]:
    most = ImportLimits(max_bytes=settings.MAX_UPLOAD_BYTES)
    reader = read_dataset(
        source.archive, keep_empty=True, limits=most, scratch=run.scratch, progress=progress
    )
    with ExitStack() as stack:
        try:
            dataset = stack.enter_context(reader)
        except (BadInput, OSError, Superseded):
            raise
        except Exception as error:
            # The log gets its type and place, but not its message, which could hold a name.
            raise RuntimeError(type(error).__name__).with_traceback(error.__traceback__) from None
        yield dataset


def preview_of(dataset: ImportedSet, progress: Progress) -> Preview:
    files = [image.file for image in dataset.images if image.file]
    if not files:
        raise BadInput(
            f"These are {dataset.format} annotations, but none of their {len(dataset.images):,} "
            "images is in the upload. Put the images in the same folder or zip."
        )
    if len(files) > MOST_IMAGES:
        raise BadInput(f"An import takes up to {MOST_IMAGES:,} images. Send this one in parts.")
    found = isolated.run("check-stills", {"files": files, "limits": limits()}, progress)
    problems: dict[Path | None, str] = {None: MISSING, **dict(zip(files, found, strict=True))}
    uses = Counter(
        shape.label for one in dataset.images for answer in one.answers for shape in answer.shapes
    )
    rule = usual_patient_rule(dataset)
    return Preview(
        format=dataset.format,
        labels=[
            SourceLabel(label.id, label.name, label.code, label.kind, uses[label.id])
            for label in dataset.labels
            if uses[label.id]
        ],
        entries=[_entry(image, problems[image.file]) for image in dataset.images],
        columns=dataset.columns,
        patient_column=rule.value if rule else "",
        notes=[note.with_examples() for note in notes_on(dataset)],
    )


def notes_on(dataset: ImportedSet) -> list[Note]:
    """The reader makes do without an image. An import cannot, and says so itself."""
    return [note for note in dataset.notes if note.reason != assembly.MISSING]


def _entry(image: ImportedImage, problem: str) -> Entry:
    checksum = ""
    if image.file:
        with image.file.open("rb") as content:
            checksum = hashlib.file_digest(content, "sha256").hexdigest()
    split = image.split or ""
    return Entry(image.path, dict(image.fields), split, len(image.answers), checksum, problem)
