"""Masks and cuts that nobody has confirmed become rows, so that they can be taken back."""

from typing import Any
from uuid import NAMESPACE_OID, uuid5

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F

SLACK_S = 0.001

Mask = list[float]


def make_edits(apps: Apps, schema_editor: object) -> None:
    Upload, Job = apps.get_model("ingest", "Upload"), apps.get_model("platform", "Job")
    jobs = Job._base_manager.filter(kind="apply-edits")
    edited = set(jobs.values_list("subject", flat=True))
    patient_first_masked: dict[tuple, int] = {}
    with_edits = Upload._base_manager.exclude(masks=[], cuts=[], needs_rendering=False)
    for upload in list(with_edits.exclude(recording=None).order_by("pk")):
        subject = f"recording:{upload.recording_id}"
        recorders = _recorders_masks(apps, upload, patient_first_masked)
        if upload.needs_rendering or (upload.has_original and subject in edited):
            _convert(apps, upload, recorders)
            if not jobs.filter(subject=subject, state__in=["queued", "running"]).exists():
                jobs.create(
                    institution_id=upload.institution_id,
                    kind="apply-edits",
                    subject=subject,
                    arguments={"recording_id": upload.recording_id},
                )


def _recorders_masks(apps: Apps, upload: Any, patient_first_masked: dict[tuple, int]) -> list[Mask]:
    """Those of an earlier profile, or of one since deleted that another patient's file had too."""
    profiles = apps.get_model("ingest", "DeviceProfile")._base_manager.filter(
        institution=upload.institution_id, created_at__lte=upload.created_at
    )
    saved = [mask for masks in profiles.values_list("masks", flat=True) for mask in masks]
    found = []
    for mask in upload.masks:
        first = patient_first_masked.setdefault((upload.institution_id, *mask), upload.patient_id)
        if mask in saved or first != upload.patient_id:
            found.append(mask)
    return found


def _convert(apps: Apps, upload: Any, recorders: list[Mask]) -> None:
    Edit, Frame = apps.get_model("ingest", "Edit"), apps.get_model("ingest", "Frame")
    frames = Frame._base_manager.filter(upload=upload)
    pending: dict[tuple, dict[str, Any]] = {
        tuple(mask): {"mask": mask} for mask in upload.masks if mask not in recorders
    }
    for_good = []
    for start, end in upload.cuts:
        within = frames.filter(time_s__range=(start - SLACK_S, end + SLACK_S))
        uncut = within.exclude(status="cut")
        if not upload.has_original and within.exists() and not uncut.exists():
            for_good.append([start, end])
        else:
            pending[start, end] = {"start_s": start, "end_s": end}
            uncut.update(status_before_cut=F("status"), status="cut")
    Edit._base_manager.bulk_create(
        Edit(
            institution_id=upload.institution_id,
            upload=upload,
            group=uuid5(NAMESPACE_OID, f"{upload.patient_id} {place}"),
            **values,
        )
        for place, values in pending.items()
    )
    upload.masks, upload.cuts, upload.needs_rendering = recorders, for_good, upload.has_original
    upload.save(update_fields=["masks", "cuts", "needs_rendering"])


class Migration(migrations.Migration):
    dependencies = [("ingest", "0006_drop_folder_and_undoing")]

    operations = [
        migrations.RenameField("upload", "edits_pending", "needs_rendering"),
        migrations.RunPython(make_edits),
    ]
