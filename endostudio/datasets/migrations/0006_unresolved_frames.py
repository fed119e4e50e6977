from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0005_staged_imports"),
    ]

    operations = [
        migrations.AddField(
            model_name="datasetversion",
            name="unresolved_frames",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
