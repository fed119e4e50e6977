"""Every stored file waits to be scanned for pictures from outside the patient."""

from django.apps.registry import Apps
from django.db import migrations


def line_up(apps: Apps, schema_editor: object) -> None:
    Upload, Scan = apps.get_model("ingest", "Upload"), apps.get_model("ingest", "Scan")
    stored = Upload._base_manager.filter(recording__isnull=False, staged_by=None)
    # Videos first, as nearly every one begins outside.
    files = stored.exclude(project__kind="hrme").order_by("-recording__is_video", "pk")
    rows = files.values_list("pk", "institution")
    Scan._base_manager.bulk_create(
        (Scan(upload_id=pk, institution_id=institution) for pk, institution in rows), batch_size=500
    )


class Migration(migrations.Migration):
    dependencies = [("ingest", "0010_outside")]

    operations = [migrations.RunPython(line_up)]
