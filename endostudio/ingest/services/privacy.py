"""The privacy check: a person's extra masks and cuts, and the confirmation that releases frames."""

from collections.abc import Sequence
from dataclasses import astuple

from django.db import transaction
from django.db.models import F
from django.dispatch import Signal
from django.utils import timezone

from endostudio.ingest.models import Frame, Recording, Upload
from endostudio.ingest.selectors import analysis_of, video_of
from endostudio.ingest.services import uploads
from endostudio.ingest.services.frames import frames_changed, is_cut
from endostudio.ingest.services.rendering import FILE_FIELDS, edits_of, purge_unused, rendering
from endostudio.platform.errors import Conflict
from endostudio.platform.jobs import control
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.models import Job, Member
from endostudio.platform.services import audit
from endostudio.platform.tenancy import crossing
from endostudio.vision.errors import BadInput
from endostudio.vision.pipeline import Box

# Sent with `recording` when its pictures need masking or are deleted: copies of them must go.
pictures_withdrawn = Signal()

MOST_EDITS = 100


def add_masks(frame: Frame, boxes: Sequence[Box], every_still: bool, member: Member) -> Job:
    """`boxes` are fractions of this frame. They cover that place in the whole video."""
    analysis = analysis_of(frame.upload)
    masks = [list(astuple(analysis.to_source(frame.index, box))) for box in boxes]
    with crossing():
        targets = frame.recording.uploads.all()
        files = targets if every_still else targets.filter(pk=frame.upload_id)
        return _add_edits(frame.recording, list(files), masks, [], member)


@crossing()
def add_cut(recording: Recording, start_s: float, end_s: float, member: Member) -> Job:
    if not 0 <= start_s < end_s or start_s > recording.duration_s:
        raise BadInput("A cut must start within the video, and end after it starts.")
    return _add_edits(recording, [video_of(recording)], [], [[start_s, end_s]], member)


def _add_edits(
    recording: Recording,
    files: list[Upload],
    masks: list[list[float]],
    cuts: list[list[float]],
    member: Member,
) -> Job:
    """Also to the same files in other projects, which show the same identifier."""
    checksums = {file.checksum for file in files} - {""}
    twins = Upload.objects.filter(checksum__in=checksums, recording__isnull=False)
    twins = twins.exclude(recording=recording)
    for upload in (*files, *twins):
        _edit(upload, upload.masks + masks, upload.cuts + cuts)
    for other in Recording.objects.filter(uploads__in=twins).distinct():
        _reopen(other, member)
    return _reopen(recording, member)


@crossing()
def undo_edits(recording: Recording, member: Member) -> Job:
    if recording.uploads.filter(has_original=False).exists():
        raise Conflict("The original has been deleted, so what was masked or cut is gone.")
    for upload in recording.uploads.all():
        _edit(upload, [], [])
    return _reopen(recording, member)


def _edit(upload: Upload, masks: list[list[float]], cuts: list[list[float]]) -> None:
    if len(masks) + len(cuts) > MOST_EDITS:
        raise BadInput(f"A file can have up to {MOST_EDITS} masks and cuts.")
    upload.masks, upload.cuts, upload.edits_pending = masks, cuts, True
    upload.save()


def _reopen(recording: Recording, member: Member) -> Job:
    recording.refresh_from_db()
    was_confirmed, recording.is_confirmed = recording.is_confirmed, False
    recording.save()
    if was_confirmed:
        pictures_withdrawn.send(Recording, recording=recording)
        frames_changed.send(Recording, recording=recording)
    audit.record(member, "recording.edited", recording.pk)
    return control.start("apply-edits", recording, recording_id=recording.pk)


def run_apply_edits(run: JobRun, recording_id: int) -> None:
    files = list(Upload.objects.filter(recording=recording_id))
    for position, upload in enumerate(files):
        if upload.edits_pending:
            _render_again(run, upload, position / len(files), (position + 1) / len(files))
        purge_unused(upload)


def _render_again(run: JobRun, upload: Upload, start: float, end: float) -> None:
    analysis = analysis_of(upload)
    indices = list(upload.frames.values_list("index", flat=True))
    with (
        rendering(
            run,
            upload,
            analysis,
            indices,
            playback=analysis.is_video,
            progress=run.part(start, end),
        ) as rendered,
        run.saving(),
    ):
        frames = list(upload.frames.all())
        for frame in frames:
            for name, value in rendered.stills[frame.index].items():
                setattr(frame, name, value)
            _set_cut(frame, is_cut(upload, frame.time_s))
        changed = [*FILE_FIELDS, "status", "status_before_cut"]
        Frame.objects.bulk_update(frames, changed, batch_size=200)
        latest = Upload.objects.get(pk=upload.pk)
        # More may have been drawn meanwhile. That has a job of its own.
        latest.edits_pending = edits_of(latest) != edits_of(upload)
        rendered.give_videos_to(latest)
        latest.save()
        Recording.objects.filter(uploads=upload).update(revision=F("revision") + 1)


def _set_cut(frame: Frame, cut: bool) -> None:
    if cut and frame.status != Frame.Status.CUT:
        frame.status, frame.status_before_cut = Frame.Status.CUT, frame.status
    elif not cut and frame.status == Frame.Status.CUT:
        frame.status, frame.status_before_cut = frame.status_before_cut, ""


@transaction.atomic
def confirm(recording: Recording, revision: int, member: Member) -> None:
    """Releases the frames for annotation, and deletes the originals."""
    recording.refresh_from_db()
    if recording.is_confirmed:
        return
    busy = control.jobs_on(recording).filter(state__in=Job.ACTIVE).exists()
    if busy or recording.uploads.filter(edits_pending=True).exists():
        raise Conflict(f"{recording} has changes that are not applied yet.")
    if recording.revision != revision:
        raise Conflict(f"{recording} changed after you opened it. Please look again.")
    recording.is_confirmed, recording.confirmed_at = True, timezone.now()
    recording.save()
    for upload in recording.uploads.all():
        uploads.delete_original(upload)
    audit.record(member, "recording.confirmed", recording.pk)
    frames_changed.send(Recording, recording=recording)


@crossing()
def delete_files(recording: Recording, member: Member, only: Upload | None = None) -> bool:
    """Deletes a recording, or one still of a set. Says whether the recording is gone."""
    doomed = [only] if only else list(recording.uploads.all())
    if Frame.objects.filter(upload__in=doomed, has_work=True).exists():
        raise Conflict("Experts have worked on this, so it cannot be deleted. Mask it instead.")
    audit.record(member, "recording.deleted", recording.pk)
    pictures_withdrawn.send(Recording, recording=recording)
    for upload in doomed:
        uploads.delete(upload)
    if recording.uploads.exists():
        return False
    control.cancel_all(recording)
    recording.delete()
    uploads.forget_if_unused(recording.patient)
    return True
