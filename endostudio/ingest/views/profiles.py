from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from endostudio.ingest.forms import ProfileForm
from endostudio.ingest.models import DeviceProfile, Recording
from endostudio.ingest.services import profiles
from endostudio.platform.pages import ACT, MemberRequest, go_back, go_to, member_page, values_of
from endostudio.platform.permissions import Permission


@member_page(Permission.UPLOAD, ACT)
def save_profile(request: MemberRequest, pk: int) -> HttpResponse:
    recording = get_object_or_404(Recording, pk=pk)
    profile = profiles.save_profile(recording, **values_of(ProfileForm(request.POST)))
    messages.success(request, f"Saved. Choose “{profile}” when you upload from this recorder.")
    return go_to("privacy-check", pk)


@member_page(Permission.UPLOAD, ACT)
def delete_profile(request: MemberRequest, pk: int) -> HttpResponse:
    get_object_or_404(DeviceProfile, pk=pk).delete()
    return go_back(request)
