from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="policy",
            name="promotes",
            field=models.BooleanField(
                default=False,
                help_text="Only if it beats the model in service, on so many validation patients and so steadily that the 95% interval excludes a loss.",
                verbose_name="promote by itself",
            ),
        ),
    ]
