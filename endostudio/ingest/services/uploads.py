"""Getting a file into quarantine, piece by piece, and out again."""

import fcntl
import os
import shutil
from typing import IO

from django.conf import settings
from django.db import transaction

from endostudio.ingest.models import DeviceProfile, Upload, quarantine_of
from endostudio.platform.errors import Conflict, TooLarge
from endostudio.platform.jobs import control
from endostudio.platform.jobs.purging import purge_after_commit
from endostudio.platform.models import Member, Patient, Project
from endostudio.platform.services.patients import patient_called
from endostudio.platform.tenancy import current_institution
from endostudio.vision.errors import BadInput

BLOCK = 1024 * 1024


def begin(
    project: Project,
    patient: str,
    length: int,
    sender: Member | None,
    site: str = "",
    profile: DeviceProfile | None = None,
) -> Upload:
    if length == 0:
        raise BadInput("The file is empty.")
    if length > settings.MAX_UPLOAD_BYTES:
        raise TooLarge(f"The file is over the limit of {settings.MAX_UPLOAD_BYTES / 10**9:g} GB.")
    if length > shutil.disk_usage(settings.QUARANTINE_DIR).free:
        raise TooLarge("The server does not have enough free disk space for this file.")
    quarantine_of(current_institution().pk).mkdir(mode=0o700, exist_ok=True)
    with transaction.atomic():
        profile = profile or DeviceProfile.objects.filter(is_default=True).first()
        return Upload.objects.create(
            project=project,
            patient=patient_called(patient),
            site=site or project.site,
            length=length,
            sender=sender,
            masks=profile.masks if profile else [],
        )


def append(upload: Upload, offset: int, piece: IO[bytes], size: int) -> None:
    if offset + size > upload.length:
        raise TooLarge("This piece runs past the file's declared length.")
    if upload.state != Upload.State.RECEIVING:
        raise Conflict("The whole file has arrived already.")
    with upload.original.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if (stored := upload.offset) != offset:
            raise Conflict(f"The server has {stored} bytes of this file. Resume from there.")
        if size:
            shutil.copyfileobj(piece, file, BLOCK)
        file.flush()
        os.fsync(file.fileno())
    finish_if_whole(upload)


@transaction.atomic
def finish_if_whole(upload: Upload) -> None:
    upload.refresh_from_db()
    if upload.state == Upload.State.RECEIVING and upload.offset == upload.length:
        upload.state = Upload.State.INGESTING
        upload.job = control.start("ingest", upload, upload_id=upload.pk)
        upload.save()


@transaction.atomic
def discard(upload: Upload) -> None:
    """Removes an upload that has not become a recording."""
    upload.refresh_from_db()
    if upload.recording_id:
        raise Conflict("This file is part of a recording now. Delete that instead.")
    delete(upload)
    forget_if_unused(upload.patient)


def delete(upload: Upload) -> None:
    """The row and, after commit, every file that belongs to it."""
    original, dropped, folder = upload.original, upload.dropped, upload.folder
    control.cancel_all(upload)
    upload.delete()
    transaction.on_commit(lambda: original.unlink(missing_ok=True))
    transaction.on_commit(lambda: dropped.unlink(missing_ok=True), robust=True)
    purge_after_commit(folder)


def delete_original(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).update(has_original=False)
    transaction.on_commit(lambda: upload.original.unlink(missing_ok=True))


def forget_if_unused(patient: Patient) -> None:
    """A mistyped pseudonym should not outlive its only upload."""
    Patient.objects.filter(pk=patient.pk, uploads=None, recordings=None, findings=None).delete()
