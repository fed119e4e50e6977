"""Reads that several callers share."""

from django.conf import settings
from django.db.models import QuerySet

from endostudio.ingest.models import Frame, Recording, Upload
from endostudio.platform import media
from endostudio.platform.jobs.control import jobs_on
from endostudio.platform.models import Job
from endostudio.vision.decoding import Limits
from endostudio.vision.errors import BadInput
from endostudio.vision.pipeline import Analysis
from endostudio.vision.types import Quality


def released_frames() -> QuerySet[Frame]:
    """The frames that may be annotated and exported: chosen, and past the privacy check."""
    return Frame.objects.filter(status__in=Frame.CHOSEN, recording__is_confirmed=True)


def video_of(recording: Recording) -> Upload:
    if not recording.is_video:
        raise BadInput("This recording is a set of stills, not a video.")
    return recording.uploads.get()


def analysis_of(upload: Upload) -> Analysis:
    """What ingest learnt of the file, with experts' corrections in place of the model's word."""
    with media.local_path(upload.analysis_key) as path:
        analysis = Analysis.load(path)
    for index, quality in upload.corrections.values_list("index", "quality"):
        analysis.quality[index] = list(Quality).index(Quality(quality))
    return analysis


def unfinished_jobs(recording: Recording) -> list[Job]:
    """Work under way, and work that stopped with no later success of its kind."""
    unfinished: list[Job] = []
    for job in jobs_on(recording):
        unfinished = [other for other in unfinished if other.is_active or other.kind != job.kind]
        if job.state != Job.State.DONE:
            unfinished.append(job)
    return unfinished


def limits() -> Limits:
    return Limits(
        max_bytes=settings.MAX_UPLOAD_BYTES,
        max_seconds=settings.MAX_VIDEO_SECONDS,
        max_pixels=settings.MAX_PIXELS,
    )
