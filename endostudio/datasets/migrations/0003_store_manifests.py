"""Stores the manifest of each version that was frozen without one.

The lines are written here as the first release wrote them, since fingerprints are their hash.
"""

import json
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

from endostudio.platform.media import store_in


def lines_of(version: Any) -> Iterator[dict[str, Any]]:
    yield {"labels": [dict(sorted(label.items())) for label in version.labels]}
    for item in version.items.defer("shapes").order_by("name").iterator():
        line = {
            "file": item.name + item.image_key[item.image_key.rindex(".") :],
            "image_sha256": item.image_sha256,
            "shapes_sha256": item.shapes_sha256,
            "patient": item.patient,
            "split": item.split,
            "hospital": item.hospital,
            "site": item.site,
            "modality": item.modality,
        }
        if item.patient in version.folds:
            line["fold"] = version.folds[item.patient]
        if version.held_out:
            line["cohort"] = "external" if item.hospital == version.held_out else "internal"
        yield line


def store_manifests(apps: Apps, schema_editor: object) -> None:
    versions = apps.get_model("datasets", "DatasetVersion").objects
    for pk in list(versions.filter(state="frozen", manifest_key="").values_list("pk", flat=True)):
        version = versions.get(pk=pk)
        key = f"institutions/{version.institution_id}/versions/{pk}/manifest.jsonl"
        with TemporaryFile() as file:
            for line in lines_of(version):
                file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
            size = file.tell()
            file.seek(0)
            store_in(version.institution.bucket).write(key, file, size)
        versions.filter(pk=pk).update(manifest_key=key)


class Migration(migrations.Migration):
    # It stores files. If it is interrupted, it goes on with the versions that are left.
    atomic = False
    dependencies = [("datasets", "0002_manifest_key"), ("platform", "0004_own_bucket")]

    operations = [migrations.RunPython(store_manifests, migrations.RunPython.noop)]
