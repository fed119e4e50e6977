from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0011_scan_older_files"),
        ("platform", "0011_pseudonym_pattern"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="frame",
            index=models.Index(fields=["institution", "sha256"], name="frames_by_hash"),
        ),
    ]
