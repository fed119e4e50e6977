"""Periodic work on the drop folder and on quarantine."""

import time
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from endostudio.ingest.dropped_files import REST_PER_SECOND_OF_LOOKING
from endostudio.ingest.models import Upload, quarantine_of
from endostudio.ingest.services import drop_folder, uploads
from endostudio.platform.jobs.registry import chore
from endostudio.platform.models import Job
from endostudio.platform.tenancy import current_institution

# By institution.
_next_look: dict[int, float] = {}


@chore(every_seconds=5)
def watch_drop_folder() -> None:
    started, institution = time.monotonic(), current_institution().pk
    if started >= _next_look.get(institution, 0):
        drop_folder.take_finished_files()
        took = time.monotonic() - started
        _next_look[institution] = started + took * REST_PER_SECOND_OF_LOOKING


@chore(every_seconds=60)
def tidy_quarantine() -> None:
    deadline = timezone.now() - timedelta(days=settings.ORIGINAL_RETENTION_DAYS)
    # A file still in line for ingest keeps its only copy, however long the line is.
    overdue = Upload.objects.filter(has_original=True, created_at__lt=deadline)
    for upload in overdue.exclude(job__state__in=Job.ACTIVE):
        if upload.recording_id:
            uploads.delete_original(upload)
        else:
            uploads.discard(upload, by=None)

    # A restore from a backup brings no originals.
    for upload in Upload.objects.filter(
        has_original=False, blackouts__preview_key__gt=""
    ).distinct():
        uploads.delete_original(upload)

    # What a crash between a commit and a file operation leaves behind.
    for upload in Upload.objects.filter(state=Upload.State.RECEIVING):
        uploads.finish_if_whole(upload)
    files = list(quarantine_of(current_institution().pk).glob("*"))
    # The staged ones first, as an import may reveal them between the two queries.
    wanted = {
        str(pk)
        for rows in (Upload.staged, Upload.objects)
        for pk in rows.filter(has_original=True).values_list("pk", flat=True)
    }
    for file in files:
        if file.name not in wanted:
            file.unlink(missing_ok=True)
