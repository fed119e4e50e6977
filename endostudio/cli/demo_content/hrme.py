"""Generated probe images, with a calibration that fits only them."""

import io
from functools import cache

from PIL import Image

from endostudio.analysis.hrme.models import Biopsy
from endostudio.analysis.hrme.selectors import calibration_of, released_results
from endostudio.analysis.hrme.services import biopsies, calibrating
from endostudio.annotation.services import answers
from endostudio.cli.demo_content.annotations import ANNOTATORS
from endostudio.cli.demo_content.people import Hospital
from endostudio.cli.demo_content.waiting import finish
from endostudio.ingest.models import Upload
from endostudio.ingest.selectors import analysis_of
from endostudio.ingest.services import privacy, uploads
from endostudio.platform.models import Member, Project
from endostudio.platform.services.projects import create_project
from endostudio.vision.hrme import synthetic
from endostudio.vision.shapes import Kind, Shape, runs_of

NAME = "Synthetic microendoscopy"
ABOUT = "Generated images, regions and histology. No real patient, and no real tissue."
# Smaller than a real probe, so that the demo starts quickly.
DIAMETER_UM = 440

Histology = Biopsy.Histology
CASES: dict[str, tuple[str, list[dict[str, float]]]] = {
    "SYNTH-H01": (Histology.BENIGN, [{"abnormal_per_mm2": 30, "saturation": 0.1}]),
    "SYNTH-H02": (
        Histology.SEVERE,
        [{"abnormal_per_mm2": 450, "dim": 0.15}, {"abnormal_per_mm2": 450, "blur": 1}],
    ),
    "SYNTH-H03": (Histology.MODERATE, [{"abnormal_per_mm2": 200, "keratin": 0.65}]),
    "SYNTH-H04": (Histology.MILD, [{"abnormal_per_mm2": 50}]),
}


def add(hospital: Hospital) -> None:
    admin = hospital.members["admin"]
    project = Project.objects.filter(name=NAME).first() or create_project(
        "hrme", name=NAME, description=ABOUT
    )
    if not calibration_of(project):
        calibrating.set_probe(admin, project, DIAMETER_UM)
        calibrating.enter(admin, project, **synthetic.CALIBRATION.model_dump())
    for upload in [_upload(admin, project, patient) for patient in CASES]:
        finish(upload.job)
        upload.refresh_from_db()
        assert upload.recording is not None
        privacy.confirm(upload.recording, upload.recording.revision, admin)
        if not project.biopsies.filter(patient=upload.patient).exists():
            biopsy = Biopsy(project=project, patient=upload.patient)
            images = released_results().filter(frame__upload=upload)
            biopsies.save(admin, biopsy, CASES[upload.patient.pseudonym][0], images)
        _paint(hospital, upload)


@cache
def _scenes(patient: str) -> list[synthetic.Scene]:
    return [
        synthetic.probe_image(seed, diameter_um=DIAMETER_UM, **looks)
        for seed, looks in enumerate(CASES[patient][1], 10 * int(patient[-2:]))
    ]


def _paint(hospital: Hospital, upload: Upload) -> None:
    """The generator's own visible regions, on the first image. Any other is left to the visitor."""
    frame = upload.frames.get(index=0)
    if not frame.has_work:
        visible = _scenes(upload.patient.pseudonym)[0].visible
        runs = runs_of(visible[analysis_of(upload).view(0).crop.slices])
        region = Shape(Kind.MASK, upload.project.labels.get(code="visible-nuclei").pk, runs=runs)
        for rater in ANNOTATORS:
            answers.submit(frame, hospital.members[rater], [region], False, answers.Sitting())


def _upload(admin: Member, project: Project, patient: str) -> Upload:
    arrived = project.uploads.exclude(state=Upload.State.RECEIVING)
    if earlier := arrived.filter(patient__pseudonym=patient).first():
        return earlier
    first, *others = (Image.fromarray(scene.image) for scene in _scenes(patient))
    first.save(pages := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    content = pages.getvalue()
    sent = uploads.begin(project, patient, len(content), admin)
    uploads.append(sent, 0, io.BytesIO(content), len(content))
    return Upload.objects.get(pk=sent.pk)
