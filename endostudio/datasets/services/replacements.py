"""Freezing a withdrawn version's frames again, with its answers and splits."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import QuerySet

from endostudio.datasets import contents
from endostudio.datasets.agreed import frame_details
from endostudio.datasets.models import DatasetVersion, FormerItem, Item
from endostudio.datasets.services import filling
from endostudio.datasets.services.versions import next_in_series
from endostudio.ingest.models import Frame
from endostudio.platform.batches import batches_of
from endostudio.platform.errors import Conflict, Suspended
from endostudio.platform.jobs import control
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.models import Member
from endostudio.platform.services import audit

# All that a replacement takes over as it is.
INHERITED = (
    "origin",
    "project",
    "name",
    "filters",
    "fold_count",
    "labels",
    "folds",
    "unresolved_frames",
)


def keep_answers(version: DatasetVersion) -> None:
    """Before it is withdrawn, which deletes its items."""
    former = (
        FormerItem(
            version=version,
            frame_id=item.frame_id,
            split=item.split,
            shapes=item.shapes,
            seconds=item.seconds,
        )
        for item in contents.items_of(version)
        if item.frame_id
    )
    for batch in batches_of(former):
        FormerItem.objects.bulk_create(batch)


def replacement_of(version: DatasetVersion) -> DatasetVersion | None:
    return version.replacements.first()


def can_be_replaced(version: DatasetVersion) -> bool:
    return replacement_of(version) is None and _remaining(version).exists()


@transaction.atomic
def freeze_again(member: Member, version: DatasetVersion) -> DatasetVersion:
    """A version gets one replacement, however often this is asked."""
    if replacement := replacement_of(version):
        return replacement
    if not version.former_items.exists():
        raise Conflict(
            "Only a version that was withdrawn for a mask, a cut or a deletion can be frozen again."
        )
    _require_frames(version)
    inherited = {name: getattr(version, name) for name in INHERITED}
    replacement = next_in_series(version.series, replaces=version, **inherited)
    replacement.job = control.start("freeze-again", replacement, version_id=replacement.pk)
    replacement.save()
    audit.record(member, "version.frozen", replacement.pk)
    return replacement


def run_freeze_again(run: JobRun, version_id: int) -> None:
    if (version := filling.unfilled(version_id)) is None:
        return
    former = version.replaces
    assert former is not None
    _require_frames(former)
    total = _remaining(former).count()
    note = f"It has the frames, answers and splits of version {former.number}, which was withdrawn."
    if lost := former.counts["frames"] - total:
        note += f" Frames that were cut or deleted are left out. ({lost:,})"
    version.notes = [note, *former.notes]
    filling.fill(run, version, _items_of(former), total)


def _remaining(version: DatasetVersion) -> QuerySet[FormerItem]:
    return version.former_items.exclude(frame__status=Frame.Status.CUT)


def _require_frames(version: DatasetVersion) -> None:
    if version.former_items.filter(frame__recording__is_confirmed=False).exists():
        raise Suspended("One of this version's recordings is back in the privacy check.")
    if not _remaining(version).exists():
        raise Conflict("Every frame of this version was cut.")


def _items_of(version: DatasetVersion) -> Iterator[Item]:
    last = 0
    while batch := list(_remaining(version).filter(pk__gt=last).order_by("pk")[: contents.BATCH]):
        last = batch[-1].pk
        details = frame_details(Frame.objects.filter(pk__in=[one.frame_id for one in batch]))
        for former in batch:
            answer = {"split": former.split, "shapes": former.shapes, "seconds": former.seconds}
            yield Item(**details[former.frame_id] | answer)
