"""The inference app's background work."""

import shutil
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from endostudio.inference.models import ModelImport
from endostudio.inference.services import importing
from endostudio.platform.jobs.registry import chore, job_kind
from endostudio.platform.models import Job
from endostudio.platform.permissions import Permission

REFUSED_KEPT_FOR = timedelta(days=7)
ARRIVAL_SECONDS = 3600

job_kind("import-model", queue="bulk", permission=Permission.TRAIN)(importing.run_import)


@chore(every_seconds=600)
def tidy_model_imports() -> None:
    unfinished = ModelImport.objects.filter(version=None)
    stopped = unfinished.filter(job__state__in=Job.STOPPED)
    for source in stopped.filter(created_at__lt=timezone.now() - REFUSED_KEPT_FOR):
        importing.discard(None, source)

    # What a crash leaves behind. A young folder may belong to an upload that is arriving.
    folders: set[Path] = set(importing.quarantine().glob("*"))
    for folder in folders - set(map(importing.waiting_folder, unfinished)):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > ARRIVAL_SECONDS:
                shutil.rmtree(folder)
