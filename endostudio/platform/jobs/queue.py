"""Celery, which only ever says "look at this job"."""

from datetime import timedelta

from celery import Celery
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from endostudio.platform.jobs import registry
from endostudio.platform.models import Job

celery = Celery("endostudio", include=["endostudio.platform.jobs.runner"])
celery.config_from_object("django.conf:settings", namespace="CELERY")

RUN_JOB = "endostudio.run_job"


def lease() -> timedelta:
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)


def wake(job: Job) -> None:
    """Tells a worker after commit. If the message is lost, the sweeper sends another."""
    now = timezone.now()
    # Waiting longer for older jobs keeps a long backlog from filling the queue with reminders.
    patience = min(max(lease(), (now - job.created_at) / 2), timedelta(minutes=10))
    Job.objects.filter(pk=job.pk, state=Job.State.QUEUED).update(due_at=now + patience)
    queue = registry.kinds[job.kind].queue
    transaction.on_commit(
        lambda: celery.send_task(RUN_JOB, [job.institution_id, job.pk], queue=queue), robust=True
    )
