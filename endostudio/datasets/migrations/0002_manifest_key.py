from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("datasets", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="datasetversion",
            name="manifest_key",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
