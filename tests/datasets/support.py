"""Datasets for tests, made through the product's own services."""

import io
import json
from zipfile import ZipFile

from endostudio.datasets.services import exports
from endostudio.platform import media
from endostudio.platform.jobs.runner import run_job


def finished(row):
    """Runs the row's own job, and no other."""
    run_job(row.institution_id, row.job_id)
    return type(row).objects.get(pk=row.pk)


def export(hospital, format="coco", **source):
    if "version" not in source:
        source.setdefault("project", hospital.project)
    return finished(exports.start(hospital.engineer, format, **source))


def archive_of(done):
    assert done.key, done.job.error
    with media.open_file(done.key) as file:
        return ZipFile(io.BytesIO(file.read()))


def coco_of(hospital, **source):
    return json.loads(archive_of(export(hospital, **source)).read("annotations.json"))


def dataset_rows(hospital):
    """One row of every kind, for a hospital that has an agreed frame."""
    return {"export": export(hospital)}
