"""Keeps frames' statuses, and the work on edited copies, in step with a recording's edits."""

from collections.abc import Iterator, Sequence
from uuid import uuid4

from django.db.models import F

from endostudio.ingest import pictures
from endostudio.ingest.models import Edit, Frame, Recording, Upload
from endostudio.ingest.selectors import APPLY_EDITS, edits_of, within_cuts
from endostudio.platform.jobs import control
from endostudio.platform.models import Job

Status = Frame.Status


def follow_edits(recording: Recording) -> None:
    """Call it in the transaction that changes the recording's edits, or its stored frames."""
    if recording.is_video:
        _mark_cuts(recording.uploads.get())
    jobs = control.jobs_on(recording).filter(kind=APPLY_EDITS)
    if pictures.lacks_copies(recording):
        # So no attempt ever saves a copy with edits other than the present ones.
        control.restart(jobs)
        copying_job(recording)
    else:
        jobs.filter(state__in=Job.ACTIVE).update(state=Job.State.CANCELLED)


def copying_job(recording: Recording) -> Job:
    """The one under way, or else a new one."""
    under_way = control.jobs_on(recording).filter(kind=APPLY_EDITS, state__in=Job.ACTIVE).first()
    return under_way or control.start(APPLY_EDITS, recording, recording_id=recording.pk)


def _mark_cuts(upload: Upload) -> None:
    within = within_cuts(edits_of(upload, pending=True).cuts)
    newly_cut = upload.frames.filter(within).exclude(status=Status.CUT)
    newly_cut.update(status_before_cut=F("status"), status=Status.CUT)
    restored = upload.frames.filter(status=Status.CUT).exclude(within)
    # An expert who had one open may have saved meanwhile, which brings a frame back.
    set_aside = restored.filter(has_work=True).exclude(status_before_cut__in=Frame.CHOSEN)
    set_aside.update(status_before_cut=Status.ADDED)
    restored.update(status=F("status_before_cut"), status_before_cut="")


def inherit(arrivals: Sequence[Upload]) -> None:
    """What is hidden in another project's copy of a file is hidden in a new one too."""
    by_checksum = {upload.checksum: upload for upload in arrivals if upload.checksum}
    same = Upload.objects.filter(checksum__in=by_checksum, recording__isnull=False)
    twins = same.exclude(pk__in=[upload.pk for upload in arrivals]).prefetch_related("edits")
    one_each = {twin.checksum: twin for twin in twins}
    inherited = Edit.objects.bulk_create(
        edit
        for checksum, twin in one_each.items()
        for edit in _lacking(by_checksum[checksum], twin)
    )
    covered = {edit.upload_id for edit in inherited}
    for recording in Recording.objects.filter(uploads__in=covered).distinct():
        follow_edits(recording)


def _lacking(upload: Upload, twin: Upload) -> Iterator[Edit]:
    for edit in twin.edits.all():
        edit.pk, edit.upload_id = None, upload.pk
        yield edit
    # These were confirmed while the new file was being read.
    for mask in twin.masks:
        if mask not in upload.masks:
            yield Edit(upload=upload, group=uuid4(), mask=mask)
    for start, end in twin.cuts:
        if [start, end] not in upload.cuts:
            yield Edit(upload=upload, group=uuid4(), start_s=start, end_s=end)
