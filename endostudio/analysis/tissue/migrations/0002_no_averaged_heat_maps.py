"""Stored heat maps hold averages of patches, which understate. They are drawn again when asked."""

from typing import Any

from django.db import migrations


def forget_averages(apps: Any, schema_editor: Any) -> None:
    drawn = apps.get_model("tissue", "HeatMap").objects.filter(cells__isnull=False)
    drawn.update(cells=None, job=None)


class Migration(migrations.Migration):
    dependencies = [("tissue", "0001_initial")]

    operations = [migrations.RunPython(forget_averages)]
