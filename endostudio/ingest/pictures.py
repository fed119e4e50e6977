"""Which of a recording's pictures may be shown. Every route to them asks here.

An edit that awaits confirmation changes no stored file. It hides what it covers from the moment
that its row exists, and a worker then stores edited copies, which are shown in their place.
"""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from endostudio.ingest.models import Edit, EditedStill, EditedVideo, Frame, Recording, Upload
from endostudio.ingest.selectors import video_of
from endostudio.platform.errors import Suspended
from endostudio.vision.pipeline.options import CUT_SLACK_S


@dataclass(frozen=True)
class Still:
    image_key: str
    thumbnail_key: str
    sha256: str


def covered_by(edits: QuerySet[Edit]) -> QuerySet[Frame]:
    time_s = OuterRef("time_s")
    within = Q(start_s__lte=time_s + CUT_SLACK_S, end_s__gte=time_s - CUT_SLACK_S)
    covering = edits.filter(Q(mask__isnull=False) | within, upload=OuterRef("upload"))
    return Frame.objects.filter(Exists(covering), upload__in=edits.values("upload"))


def changing_frames() -> QuerySet[Frame]:
    """Those that an edit covers, unless a worker has found that it covers only black there."""
    return covered_by(Edit.objects.all()).exclude(edited__image_key="")


def frames_without_copy(edits: QuerySet[Edit]) -> QuerySet[Frame]:
    return covered_by(edits).filter(edited=None)


def video_without_copy(recording: Recording) -> Upload | None:
    is_edited = recording.is_video and recording.has_edits
    return recording.uploads.filter(edited=None).first() if is_edited else None


def lacks_copies(recording: Recording) -> bool:
    return (
        frames_without_copy(Edit.objects.filter(upload__recording=recording)).exists()
        or video_without_copy(recording) is not None
        or recording.uploads.filter(needs_rendering=True).exists()
    )


def still_of(frame: Frame) -> Still:
    # One query, so that an edit which is confirmed meanwhile cannot bring out the old picture.
    is_covered = Exists(covered_by(Edit.objects.filter(upload=frame.upload_id)).filter(pk=frame.pk))
    now = Frame.objects.select_related("edited").annotate(is_covered=is_covered).get(pk=frame.pk)
    shown: Frame | EditedStill = now
    if now.is_covered:
        if not hasattr(now, "edited"):
            raise Suspended("A mask or cut has yet to be applied to this frame.")
        shown = now.edited if now.edited.image_key else now
    return Still(shown.image_key, shown.thumbnail_key, shown.sha256)


def video_key_of(recording: Recording) -> str:
    is_covered = Exists(Edit.objects.filter(upload=OuterRef("pk")))
    now = recording.uploads.select_related("edited").annotate(is_covered=is_covered).get()
    if now.is_covered and not hasattr(now, "edited"):
        raise Suspended("The video is hidden until its masks and cuts have been applied.")
    shown: Upload | EditedVideo = now.edited if now.is_covered else now
    return shown.video_key


def require_released(recording: Recording) -> None:
    """For what models see and make, which must not come from a copy that may be taken back."""
    if not Recording.objects.filter(pk=recording.pk, is_confirmed=True).exists():
        raise Suspended("This recording is back in the privacy check.")


def released_video_key(recording: Recording) -> str:
    require_released(recording)
    return video_of(recording).video_key
