"""A correction covers a stretch and any class, and one that was overruled is a row of its own."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

QUALITIES = [
    ("informative", "Informative"),
    ("blurred", "Blurred"),
    ("specular", "Saliva or glare"),
    ("underexposed", "Too dark"),
]
MODALITIES = [("nbi", "NBI"), ("wl", "White light")]
LOCATIONS = [("inside", "Inside the patient"), ("outside", "Outside the patient")]


def unstack(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    corrections: Any = apps.get_model("ingest", "QualityCorrection")._base_manager
    corrections.update(last_index=models.F("index"))
    for row in list(corrections.exclude(earlier=[])):
        said, made_at = [*row.earlier, [row.quality, row.member_id]], row.created_at
        # The row was made for the first word, and later words need higher ids.
        for row.quality, row.member_id in said:
            row.save()
            corrections.filter(pk=row.pk).update(created_at=made_at)
            row.pk = None
    if schema_editor.connection.vendor == "postgresql":
        # It alters no table whose foreign keys still wait for their check.
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("ingest", "0008_appearances")]

    operations = [
        migrations.AlterModelOptions(
            "qualitycorrection", {"base_manager_name": "objects", "ordering": ["id"]}
        ),
        migrations.RemoveConstraint("qualitycorrection", "one_correction_per_frame"),
        migrations.AddField(
            "qualitycorrection",
            "last_index",
            models.PositiveIntegerField(default=0),
            preserve_default=False,
        ),
        migrations.AddField(
            "qualitycorrection",
            "modality",
            models.CharField(blank=True, choices=MODALITIES, max_length=3),
        ),
        migrations.AddField(
            "qualitycorrection",
            "location",
            models.CharField(blank=True, choices=LOCATIONS, max_length=7),
        ),
        migrations.AddField("qualitycorrection", "cut", models.UUIDField(null=True)),
        migrations.AlterField(
            "qualitycorrection",
            "predicted",
            models.CharField(blank=True, choices=QUALITIES + MODALITIES, max_length=12),
        ),
        migrations.AlterField(
            "qualitycorrection",
            "quality",
            models.CharField(blank=True, choices=QUALITIES, max_length=12),
        ),
        migrations.RunPython(unstack),
        migrations.RemoveField("qualitycorrection", "earlier"),
        migrations.AddConstraint(
            "qualitycorrection",
            models.CheckConstraint(
                condition=models.Q(quality="", modality="", location__gt="")
                | models.Q(quality="", modality__gt="", location="")
                | models.Q(quality__gt="", modality="", location=""),
                name="one_class_per_correction",
            ),
        ),
    ]
