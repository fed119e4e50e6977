import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("hrme", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="biopsy",
            name="image_count",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="calibration",
            name="is_void",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="result",
            name="is_unclassifiable",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="result",
            name="measurement_format",
            field=models.PositiveSmallIntegerField(default=2),
        ),
        migrations.AlterField(
            model_name="probe",
            name="diameter_um",
            field=models.FloatField(
                help_text="From the probe's data sheet: the width of the circle that it shows.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(50),
                    django.core.validators.MaxValueValidator(3000),
                ],
                verbose_name="diameter of the probe's field, in µm",
            ),
        ),
        migrations.AlterField(
            model_name="result",
            name="diameter_um",
            field=models.FloatField(null=True),
        ),
    ]
