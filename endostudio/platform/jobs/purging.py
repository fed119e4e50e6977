"""Deleting stored files once the rows that named them are gone."""

from collections.abc import Sequence

from django.db import transaction

from endostudio.platform import media
from endostudio.platform.errors import Unavailable
from endostudio.platform.jobs.queue import wake
from endostudio.platform.jobs.registry import job_kind
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.models import Job
from endostudio.platform.permissions import Permission
from endostudio.platform.tenancy import current_institution, scope

PURGE = "purge-files"


def purge_after_commit(*folders: str, keys: Sequence[str] = ()) -> None:
    """At once, or by a job if the store is away."""
    owner = current_institution()

    def purge() -> None:
        with scope(owner):
            try:
                _purge(None, folders, keys)
            except Unavailable:
                arguments = {"folders": folders, "keys": keys}
                wake(Job.objects.create(kind=PURGE, subject="files", arguments=arguments))

    transaction.on_commit(purge, robust=True)


@job_kind(PURGE, queue="bulk", permission=Permission.MANAGE)
def _purge(run: JobRun | None, folders: Sequence[str], keys: Sequence[str]) -> None:
    media.delete(keys)
    for folder in folders:
        media.purge(folder)
