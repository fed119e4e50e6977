from collections.abc import Collection

from django.db import transaction

from endostudio.analysis.hrme.models import Biopsy, Result
from endostudio.analysis.hrme.selectors import chosen_results
from endostudio.ingest.models import Frame
from endostudio.platform.errors import Conflict
from endostudio.platform.models import Member
from endostudio.platform.services import audit
from endostudio.vision.errors import BadInput


@transaction.atomic
def save(member: Member, biopsy: Biopsy, histology: str, images: Collection[Result]) -> Biopsy:
    """`biopsy` may be new. Its images are its patient's, and of no other biopsy."""
    ids = {image.pk for image in images}
    if not ids:
        raise BadInput("Choose at least one image.")
    owner = {"frame__project": biopsy.project, "frame__recording__patient": biopsy.patient}
    chosen = Result.objects.filter(pk__in=ids, **owner)
    if chosen.count() < len(ids):
        raise BadInput("All images of a biopsy must be of its patient, in its project.")
    if taken := chosen.exclude(biopsy=None).exclude(biopsy=biopsy.pk).first():
        raise Conflict(f"Image {taken.pk} belongs to {taken.biopsy} already.")
    action = "hrme.biopsy-changed" if biopsy.pk else "hrme.biopsy-added"
    biopsy.histology = histology
    biopsy.save()
    chosen_results().filter(biopsy=biopsy).exclude(pk__in=ids).update(biopsy=None)
    chosen.update(biopsy=biopsy)
    # A person chose these, so selecting the video's frames again must leave them.
    Frame.objects.filter(pk__in=ids, status=Frame.Status.SELECTED).update(status=Frame.Status.ADDED)
    audit.record(member, action, biopsy.pk)
    return biopsy


@transaction.atomic
def delete(member: Member, biopsy: Biopsy) -> None:
    """Its images stay."""
    audit.record(member, "hrme.biopsy-deleted", biopsy.pk)
    biopsy.delete()
