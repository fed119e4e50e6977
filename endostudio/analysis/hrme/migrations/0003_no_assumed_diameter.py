"""A probe's diameter began as 790 µm, unasked. Verdicts that rest on that are taken back."""

from typing import Any

from django.db import migrations
from django.db.models import Count

ASSUMED_UM = 790.0
NO_VERDICT = {
    **dict.fromkeys(["calibration", "density", "low", "high", "nd_density"]),
    **dict.fromkeys(["verdict", "reason", "nd_verdict"], ""),
}


def forget_assumed_diameters(apps: Any, schema_editor: Any) -> None:
    """Only the audit trail tells a stated 790 from an assumed one. Measurements stay."""
    results = apps.get_model("hrme", "Result").objects
    events = apps.get_model("platform", "AuditEvent").objects
    stated_for = []
    for probe in apps.get_model("hrme", "Probe").objects.all():
        statements = events.filter(
            institution=probe.institution_id, action="hrme.probe-changed", object_id=probe.pk
        )
        first = statements.order_by("created_at").first()
        if first is None:
            if probe.diameter_um == ASSUMED_UM:
                probe.diameter_um = None
                probe.save()
            continue
        stated_for.append(probe.project_id)
        if probe.diameter_um != ASSUMED_UM:
            earlier = results.filter(
                frame__project=probe.project_id, created_at__lt=first.created_at
            )
            earlier.filter(diameter_um=ASSUMED_UM).update(diameter_um=None, **NO_VERDICT)
    unstated = results.exclude(frame__project__in=stated_for)
    unstated.filter(diameter_um=ASSUMED_UM).update(diameter_um=None, **NO_VERDICT)


def mark_for_measuring(apps: Any, schema_editor: Any) -> None:
    apps.get_model("hrme", "Result").objects.update(measurement_format=1)


def count_images(apps: Any, schema_editor: Any) -> None:
    biopsies = apps.get_model("hrme", "Biopsy").objects
    for pk, count in list(biopsies.annotate(count=Count("results")).values_list("pk", "count")):
        # Each was given at least one.
        biopsies.filter(pk=pk).update(image_count=max(count, 1))


class Migration(migrations.Migration):
    dependencies = [("hrme", "0002_stated_diameters")]

    operations = [
        migrations.RunPython(forget_assumed_diameters),
        migrations.RunPython(mark_for_measuring),
        migrations.RunPython(count_images),
    ]
