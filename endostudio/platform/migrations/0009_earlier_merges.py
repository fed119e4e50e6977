"""The first release kept only the end of a chain of merges. A lone merge can have been no chain."""

from collections import Counter
from typing import Any

from django.db import migrations


def note_the_way(apps: Any, schema_editor: Any) -> None:
    labels = apps.get_model("platform", "Label")._base_manager
    merged = list(labels.exclude(merged_into=None).values_list("pk", "merged_into"))
    arrivals = Counter(end for _, end in merged)
    for pk, end in merged:
        labels.filter(pk=pk).update(merged_via=end, merge_is_uncertain=arrivals[end] > 1)


class Migration(migrations.Migration):
    dependencies = [("platform", "0008_merges_and_clinical_sheets")]
    operations = [migrations.RunPython(note_the_way, migrations.RunPython.noop)]
