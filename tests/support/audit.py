from django.db import connection

from endostudio.platform.append_only import TABLE
from endostudio.platform.models import AuditEvent


def lift_audit_triggers():
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DROP TRIGGER IF EXISTS audit_no_delete")
        else:
            cursor.execute(f"DROP TRIGGER IF EXISTS audit_no_truncate ON {TABLE}")


def recorded(prefix=""):
    """The actions of the institution in scope, in order."""
    events = AuditEvent.objects.filter(action__startswith=prefix).order_by("pk")
    return list(events.values_list("action", flat=True))
