from django.db import models

from endostudio.platform.models.institutions import Member
from endostudio.platform.tenancy import TenantModel


class AuditEvent(TenantModel):
    """Who did what to which row. It holds ids, never content, and is append-only."""

    # Empty when no member of this institution acted, as when a consortium publishes to it.
    member = models.ForeignKey(Member, models.PROTECT, null=True)
    action = models.CharField(max_length=40)
    object_id = models.BigIntegerField()

    class Meta(TenantModel.Meta):
        indexes = [
            models.Index(fields=["member", "action", "object_id"]),
            models.Index(fields=["institution", "created_at"]),
        ]
