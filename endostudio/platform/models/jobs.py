from django.db import models
from django.utils import timezone

from endostudio.platform.tenancy import TenantModel


class Job(TenantModel):
    """The truth about a piece of background work. A Celery message is only a wake-up."""

    class State(models.TextChoices):
        QUEUED = "queued", "Waiting"
        RUNNING = "running", "Working"
        DONE = "done", "Done"
        FAILED = "failed", "Failed"
        CANCELLED = "cancelled", "Cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)
    STOPPED = (State.FAILED, State.CANCELLED)
    # The stage of one that failed only because its pictures are hidden for now.
    SUSPENDED = "Suspended"

    kind = models.CharField(max_length=40)
    # What it works on, such as "recording:12". Jobs with one subject never run at once.
    subject = models.CharField(max_length=60, db_index=True)
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    stage = models.CharField(max_length=80, blank=True)
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)
    # Rises with every claim, so a worker that lost its lease can tell.
    attempt = models.PositiveIntegerField(default=0)
    interruptions = models.PositiveIntegerField(default=0)
    # When the sweeper next steps in: a running job's lease ends, or a waiting job is woken again.
    due_at = models.DateTimeField(default=timezone.now)

    class Meta(TenantModel.Meta):
        ordering = ["id"]
        indexes = [models.Index(fields=["institution", "state", "due_at"])]

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def is_stopped(self) -> bool:
        return self.state in self.STOPPED
