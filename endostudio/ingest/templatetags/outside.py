from typing import Any

from django import template

from endostudio.ingest.models import Blackout, Recording, Scan
from endostudio.ingest.services import findings
from endostudio.platform.models import Job

register = template.Library()

MOST_PLACES = 10


@register.inclusion_tag("ingest/_outside_note.html")
def outside_note(recording: Recording, upload_id: int | None = None) -> dict[str, Any]:
    """What is left out of a recording, or of one of its files, for being outside the patient."""
    rows = recording.blackouts.filter(kind=Blackout.Kind.OUTSIDE)
    rows = rows.filter(upload=upload_id) if upload_id else rows
    hidden = list(rows.exclude(state__in=Blackout.WANTED))
    return {
        "is_video": recording.is_video,
        "count": len(hidden),
        "places": [row.place for row in hidden[:MOST_PLACES]],
        "more": max(len(hidden) - MOST_PLACES, 0),
    }


@register.inclusion_tag("ingest/_scan_notice.html")
def scan_notice() -> dict[str, int]:
    """For admins."""
    return {
        "found": findings.undecided().values("upload__recording").distinct().count(),
        "stopped": Scan.objects.filter(job__state__in=Job.STOPPED).count(),
        "waiting": Scan.objects.count(),
    }
