from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0002_models_at_work"),
    ]

    operations = [
        migrations.AddField(
            model_name="framestate",
            name="reason",
            field=models.CharField(blank=True, default="", max_length=20),
        ),
        migrations.AddField(
            model_name="review",
            name="set_aside",
            field=models.BooleanField(default=False),
        ),
    ]
