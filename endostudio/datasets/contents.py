"""Reading a frozen version: its labels, its items in a fixed order, and its manifest."""

from collections.abc import Iterator

from endostudio.datasets.models import DatasetVersion, Item
from endostudio.vision.formats import Label, LabelKind
from endostudio.vision.formats.sinks import compact_json

BATCH = 500
MANIFEST = "manifest.jsonl"


def labels_of(version: DatasetVersion) -> list[Label]:
    return [Label(**label | {"kind": LabelKind(label["kind"])}) for label in version.labels]


def items_after(version: DatasetVersion, name: str) -> list[Item]:
    return list(version.items.filter(name__gt=name).order_by("name")[:BATCH])


def items_of(version: DatasetVersion) -> Iterator[Item]:
    """In batches, not from one cursor: SQLite lets no job report while its cursor is open."""
    last = ""
    while batch := items_after(version, last):
        yield from batch
        last = batch[-1].name


def facts_of(item: Item, version: DatasetVersion | None) -> dict[str, str | int]:
    facts: dict[str, str | int] = {
        "hospital": item.hospital,
        "site": item.site,
        "modality": item.modality,
    }
    if version and item.patient in version.folds:
        facts["fold"] = version.folds[item.patient]
    if version and version.held_out:
        facts["cohort"] = "external" if item.hospital == version.held_out else "internal"
    return facts


def manifest_of(version: DatasetVersion) -> Iterator[bytes]:
    """A line for the labels, then one for each frame."""
    yield compact_json({"labels": [dict(sorted(one.items())) for one in version.labels]}) + b"\n"
    for item in items_of(version):
        line = {
            "file": item.name + item.suffix,
            "image_sha256": item.image_sha256,
            "shapes_sha256": item.shapes_sha256,
            "patient": item.patient,
            "split": item.split,
        }
        yield compact_json(line | facts_of(item, version)) + b"\n"
