from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from endostudio.ingest.forms import ConfirmForm, ProfileForm
from endostudio.ingest.models import Frame, Recording
from endostudio.ingest.selectors import unfinished_jobs
from endostudio.ingest.services import privacy
from endostudio.platform.errors import Conflict
from endostudio.platform.pages import (
    ACT,
    MemberRequest,
    go_back,
    go_to,
    member_page,
    page_of,
    values_of,
)
from endostudio.platform.permissions import Permission
from endostudio.vision.errors import BadInput

SHEET_SIZE = 300
ON_SHEET = ~Q(status=Frame.Status.CUT)


@member_page(Permission.UPLOAD)
def privacy_checks(request: MemberRequest) -> HttpResponse:
    sheet = Frame.objects.filter(ON_SHEET)[:SHEET_SIZE]
    waiting = (
        Recording.objects.filter(is_confirmed=False)
        .select_related("project", "patient")
        .annotate(pictures=Count("frames", filter=~Q(frames__status=Frame.Status.CUT)))
        .prefetch_related(Prefetch("frames", sheet, to_attr="sheet"))
        .order_by("pk")
    )
    context = {
        "page": page_of(request, waiting, 10),
        "sheet_size": SHEET_SIZE,
    }
    return render(request, "ingest/privacy_checks.html", context)


@member_page(Permission.UPLOAD)
def privacy_check(request: MemberRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording.objects.select_related("project", "patient"), pk=pk)
    files = list(recording.uploads.all())
    jobs = unfinished_jobs(recording)
    context = {
        "recording": recording,
        "page": page_of(request, recording.frames.filter(ON_SHEET), SHEET_SIZE),
        "jobs": jobs,
        "busy": any(job.is_active for job in jobs),
        "pending": any(upload.edits_pending for upload in files),
        "masks": len({tuple(mask) for upload in files for mask in upload.masks}),
        "cuts": [cut for upload in files for cut in upload.cuts],
        "has_original": all(upload.has_original for upload in files),
        "retention_days": settings.ORIGINAL_RETENTION_DAYS,
        "profile_form": ProfileForm(),
    }
    return render(request, "ingest/privacy_check.html", context)


@member_page(Permission.UPLOAD, ACT)
def confirm(request: MemberRequest) -> HttpResponse:
    """Each value of `seen` is a recording's id and the revision that the page showed."""
    pairs = (value.partition(":") for value in request.POST.getlist("seen"))
    seen = [values_of(ConfirmForm({"recording": pk, "revision": at})) for pk, _, at in pairs]
    if not seen:
        raise BadInput("Tick the recordings that you have checked.")
    recordings = [get_object_or_404(Recording, pk=values["recording"]) for values in seen]
    confirmed = 0
    for recording, values in zip(recordings, seen, strict=True):
        try:
            privacy.confirm(recording, values["revision"], request.member)
            confirmed += 1
        except Conflict as conflict:
            messages.error(request, str(conflict))
    if confirmed:
        what = "1 recording" if confirmed == 1 else f"{confirmed} recordings"
        messages.success(request, f"Confirmed {what}. The frames are ready to annotate.")
    if confirmed == 1 and "single" in request.POST:
        return go_to("patient", recordings[0].project_id, recordings[0].patient_id)
    return go_back(request)


@member_page(Permission.UPLOAD, ACT)
def undo_edits(request: MemberRequest, pk: int) -> HttpResponse:
    privacy.undo_edits(get_object_or_404(Recording, pk=pk), request.member)
    return go_to("privacy-check", pk)


@member_page(Permission.UPLOAD, ACT)
def delete_recording(request: MemberRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording, pk=pk)
    privacy.delete_files(recording, request.member)
    messages.success(request, "The recording was deleted.")
    return go_to("project", recording.project_id)


@member_page(Permission.UPLOAD, ACT)
def delete_still(request: MemberRequest, pk: int) -> HttpResponse:
    still = get_object_or_404(Frame, pk=pk, recording__is_video=False)
    if privacy.delete_files(still.recording, request.member, only=still.upload):
        return go_to("project", still.project_id)
    return go_to("privacy-check", still.recording_id)
