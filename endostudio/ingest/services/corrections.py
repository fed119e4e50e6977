"""Experts' corrections of a frame's quality class, which train the frame filter."""

from django.db import transaction

from endostudio.ingest.models import Frame, QualityCorrection, Recording, Upload
from endostudio.ingest.selectors import analysis_of, video_of
from endostudio.ingest.services.frames import index_at, is_cut
from endostudio.platform.errors import Conflict, NotAllowed
from endostudio.platform.jobs import control
from endostudio.platform.models import Job, Member, Project
from endostudio.platform.permissions import Permission
from endostudio.platform.services import audit
from endostudio.vision.errors import BadInput
from endostudio.vision.types import Quality


def correct_quality(recording: Recording, time_s: float, quality: str, member: Member) -> Job:
    """The frame is stored as a still too, so that the correction has pixels to train on."""
    upload = video_of(recording)
    analysis = analysis_of(upload)
    index = index_at(analysis, time_s)
    if is_cut(upload, analysis.times_s[index]):
        raise BadInput("This part of the video was cut.")
    with transaction.atomic():
        _note_correction(upload, index, list(Quality)[analysis.quality[index]], quality, member)
        return control.start(
            "take-frames", recording, upload_id=upload.pk, indices=[index], add=False
        )


@transaction.atomic
def correct_frame_quality(frame: Frame, quality: str, member: Member) -> None:
    _note_correction(frame.upload, frame.index, frame.quality, quality, member)


def _note_correction(upload: Upload, index: int, was: str, quality: str, member: Member) -> None:
    if upload.project.kind == Project.Kind.HRME:
        raise BadInput("Microendoscopy images have no quality class.")
    correction = upload.corrections.filter(index=index).first()
    if correction is None:
        correction = QualityCorrection(upload=upload, index=index, predicted=was)
    elif correction.member_id != member.pk:
        correction.earlier.append([correction.quality, correction.member_id])
    correction.quality, correction.member = quality, member
    correction.save()
    upload.frames.filter(index=index).update(quality=quality)
    audit.record(member, "quality.corrected", upload.recording_id or 0)


def may_take_back(member: Member, correction: QualityCorrection) -> bool:
    return correction.member_id == member.pk or member.may(Permission.REVIEW)


@transaction.atomic
def take_back(member: Member, correction: QualityCorrection) -> None:
    """The class is again a colleague's earlier correction, or else the filter's own."""
    if not may_take_back(member, correction):
        raise NotAllowed("Only its author or a reviewer can take a correction back.")
    if not QualityCorrection.objects.filter(pk=correction.pk).delete()[0]:
        raise Conflict("This correction was taken back already.")
    quality, upload = correction.predicted, correction.upload
    if correction.earlier:
        # As a new row, so that a second click cannot take that back too.
        quality, correction.member_id = correction.earlier.pop()
        correction.pk, correction.quality = None, quality
        correction.save()
    upload.frames.filter(index=correction.index).update(quality=quality)
    audit.record(member, "quality.taken-back", upload.recording_id or 0)
