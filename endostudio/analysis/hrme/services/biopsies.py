from collections.abc import Collection

from django.db import transaction

from endostudio.analysis.hrme.models import Biopsy, Result
from endostudio.ingest.models import Frame
from endostudio.platform.errors import Conflict
from endostudio.platform.models import Member
from endostudio.platform.services import audit
from endostudio.vision.errors import BadInput


@transaction.atomic
def save(
    member: Member, biopsy: Biopsy, histology: str, images: Collection[Result] | None = None
) -> Biopsy:
    """`biopsy` may be new. To give `images` is to accept the loss of any that were deleted."""
    action = "hrme.biopsy-changed" if biopsy.pk else "hrme.biopsy-added"
    ids = None if images is None and biopsy.pk else _checked(biopsy, images or [])
    biopsy.histology = histology
    if ids:
        biopsy.image_count = len(ids)
    biopsy.save()
    if ids:
        biopsy.results.exclude(pk__in=ids).update(biopsy=None)
        Result.objects.filter(pk__in=ids).update(biopsy=biopsy)
        # A person chose these, so selecting the video's frames again must leave them.
        selected = Frame.objects.filter(pk__in=ids, status=Frame.Status.SELECTED)
        selected.update(status=Frame.Status.ADDED)
    audit.record(member, action, biopsy.pk)
    return biopsy


def _checked(biopsy: Biopsy, images: Collection[Result]) -> set[int]:
    """A biopsy's images are its patient's, and of no other biopsy."""
    ids = {image.pk for image in images}
    if not ids:
        raise BadInput("Choose at least one image.")
    owner = {"frame__project": biopsy.project, "frame__recording__patient": biopsy.patient}
    chosen = Result.objects.filter(pk__in=ids, **owner)
    if chosen.count() < len(ids):
        raise BadInput("All images of a biopsy must be of its patient, in its project.")
    if taken := chosen.exclude(biopsy=None).exclude(biopsy=biopsy.pk).first():
        raise Conflict(f"Image {taken.pk} belongs to {taken.biopsy} already.")
    return ids


@transaction.atomic
def delete(member: Member, biopsy: Biopsy) -> None:
    """Its images stay."""
    audit.record(member, "hrme.biopsy-deleted", biopsy.pk)
    biopsy.delete()
