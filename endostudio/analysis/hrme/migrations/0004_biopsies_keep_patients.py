from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("hrme", "0003_no_assumed_diameter")]

    operations = [
        migrations.AlterField(
            model_name="biopsy",
            name="patient",
            field=models.ForeignKey(
                on_delete=models.PROTECT, related_name="biopsies", to="platform.patient"
            ),
        ),
    ]
