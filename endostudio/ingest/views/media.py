from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from endostudio.ingest.models import Frame, Recording
from endostudio.ingest.selectors import video_of
from endostudio.platform import media
from endostudio.platform.models import Member
from endostudio.platform.pages import MemberRequest, member_page
from endostudio.platform.permissions import Permission

VIEWED = "recording.viewed"


def serve_frame(request: HttpRequest, member: Member, frame: Frame) -> HttpResponseBase:
    return media.serve(request, member, frame.image_key, (VIEWED, frame.recording_id))


@member_page(Permission.VIEW)
def frame_image(request: MemberRequest, pk: int) -> HttpResponseBase:
    return serve_frame(request, request.member, get_object_or_404(Frame, pk=pk))


@member_page(Permission.VIEW)
def frame_thumbnail(request: MemberRequest, pk: int) -> HttpResponseBase:
    frame = get_object_or_404(Frame, pk=pk)
    return media.serve(request, request.member, frame.thumbnail_key, (VIEWED, frame.recording_id))


@member_page(Permission.VIEW)
def video(request: MemberRequest, pk: int) -> HttpResponseBase:
    upload = video_of(get_object_or_404(Recording, pk=pk, is_video=True))
    return media.serve(request, request.member, upload.video_key, (VIEWED, pk))
