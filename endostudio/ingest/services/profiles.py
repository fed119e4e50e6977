"""Recorder profiles: masks that every upload from one recorder starts with."""

from django.db import transaction

from endostudio.ingest.models import DeviceProfile, Recording
from endostudio.vision.errors import BadInput


@transaction.atomic
def save_profile(recording: Recording, name: str, is_default: bool) -> DeviceProfile:
    drawn = {tuple(mask) for upload in recording.uploads.all() for mask in upload.masks}
    if not drawn:
        raise BadInput("Draw a mask first.")
    if is_default:
        DeviceProfile.objects.update(is_default=False)
    values = {"masks": sorted(drawn), "is_default": is_default}
    return DeviceProfile.objects.update_or_create(name=name, defaults=values)[0]
