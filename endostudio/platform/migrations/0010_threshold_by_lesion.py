import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("platform", "0009_earlier_merges"),
    ]

    operations = [
        migrations.AlterField(
            model_name="project",
            name="agreement_threshold",
            field=models.FloatField(
                default=0.7,
                help_text="Mean Dice between experts, from 0 to 1. A lesion below it goes to a reviewer.",
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1),
                ],
                verbose_name="agreement needed",
            ),
        ),
    ]
