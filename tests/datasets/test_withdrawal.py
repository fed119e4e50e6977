"""A mask added after the privacy check must reach every copy of the picture."""

import hashlib
import io
from zipfile import ZipFile

import numpy as np
import pytest

from endostudio.annotation.models import Annotation
from endostudio.datasets.models import DatasetVersion, Export, Item
from endostudio.datasets.services import exports, versions
from endostudio.ingest.services import privacy
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.tenancy import scope
from endostudio.vision.encoding import write_png
from endostudio.vision.pipeline import Box
from tests.datasets.support import annotated, coco_of, export, finished, freeze, share
from tests.support.stored import everything_stored


def stored_hashes():
    for key, content in everything_stored().items():
        yield hashlib.sha256(content).hexdigest()
        if key.endswith(".zip"):
            with ZipFile(io.BytesIO(content)) as archive:
                yield from (hashlib.sha256(archive.read(n)).hexdigest() for n in archive.namelist())


def test_a_new_mask_leaves_no_copy_of_the_old_pixels(hospital, consortium, tmp_path):
    annotated(hospital, patients=1, frames=1)
    untouched = freeze(hospital), export(hospital)
    picture = np.random.default_rng(0).integers(60, 200, (160, 200, 3), np.uint8)
    write_png(tmp_path / "still.png", picture)
    upload = hospital.ingest(tmp_path / "still.png", "P-2")
    upload.frames.update(status="added")
    hospital.confirm(upload.recording)
    hospital.answer(frame := upload.frames.get(), hospital.square())
    version = freeze(hospital)
    archives = export(hospital), export(hospital, version=version)
    share(hospital, version, consortium)
    assert list(stored_hashes()).count(frame.sha256) == 5

    privacy.add_masks(frame, [Box(0, 0, 0.5, 0.2)], False, hospital.admin)

    api = hospital.api(hospital.engineer)
    for archive in archives:
        refused = api.get(f"/api/v1/exports/{archive.pk}/download/")
        assert refused.status_code == 409 and "masked" in refused.json()["detail"]
    assert (
        "Withdrawn"
        in hospital.browser(hospital.admin).get(hospital.url("version", version.pk)).text
    )
    with scope(consortium.institution):
        assert "protect a patient" in DatasetVersion.objects.get().why_withdrawn
    hospital.work()
    assert frame.sha256 not in stored_hashes()
    assert DatasetVersion.objects.get(pk=untouched[0].pk).is_frozen
    assert Export.objects.get(pk=untouched[1].pk).key

    hospital.confirm(upload.recording)
    assert len(coco_of(hospital, version=freeze(hospital))["annotations"]) == 2
    assert Annotation.objects.count() == 2


def test_deleting_a_recording_that_was_never_released_withdraws_nothing(hospital):
    annotated(hospital, patients=1, frames=1)
    version, archive = freeze(hospital), export(hospital)
    (stray,) = hospital.frames(1, patient="P-2", confirmed=False)
    privacy.delete_files(stray.recording, hospital.admin)
    assert version.items.exists() and Export.objects.get(pk=archive.pk).key


@pytest.mark.parametrize("work", ["export", "freeze"])
def test_work_under_way_starts_again_without_the_pictures(hospital, monkeypatch, work):
    kept, masked = annotated(hospital, patients=2, frames=1)
    report, pending = JobRun.report, [masked.recording]

    def mask_meanwhile(run, stage, done):
        report(run, stage, done)
        if done and pending:
            privacy._reopen(pending.pop(), hospital.admin)

    monkeypatch.setattr(JobRun, "report", mask_meanwhile)
    if work == "export":
        made = exports.start(hospital.engineer, "coco", hospital.project)
    else:
        made = versions.freeze(hospital.engineer, hospital.project)

    assert finished(made).job.state == "queued"
    assert not Item.objects.exists()
    assert finished(made).job.state == "done"
    hashes = list(stored_hashes())
    assert (hashes.count(kept.sha256), hashes.count(masked.sha256)) == (2, 1)
