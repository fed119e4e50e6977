"""How `format-1.tar.xz` was made. It runs only in a checkout of 5a1e74e, the first release:

    PYTHONPATH=. python make_format_1.py OUT.tar.xz

Every picture is generated, and every name, password and key is invented.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import mkdtemp

import django
from PIL import Image

TOP, SCRATCH = Path(mkdtemp()), Path(mkdtemp())
(TOP / "data").mkdir()
(TOP / "data/secret-key").write_text("format-1-fixture-this-key-is-public-and-protects-nothing")
os.environ["ENDOSTUDIO_DATA_DIR"] = str(TOP / "data")
os.environ["DJANGO_SETTINGS_MODULE"] = "endostudio.config.settings"
django.setup()

# ruff: noqa: E402
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.apps import apps
from django.conf import settings
from django.db import connection

from endostudio.analysis.hrme.models import Biopsy, Result
from endostudio.analysis.hrme.services import biopsies, calibrating
from endostudio.analysis.tissue.services import heat_maps
from endostudio.annotation.services import answers, carrying, playback, queue, reviews
from endostudio.config.database import migrate
from endostudio.datasets.importing.plan import Choices
from endostudio.datasets.importing.preview import Preview
from endostudio.datasets.models import DatasetVersion
from endostudio.datasets.services import combining, exports, imports, sharing, splits, versions
from endostudio.erasure.services import archives, departures, patients
from endostudio.inference.models import ModelImport
from endostudio.inference.services import deployments
from endostudio.ingest.models import DeviceProfile, Frame, Recording
from endostudio.ingest.services import drop_folder, frames, privacy
from endostudio.platform.jobs import control
from endostudio.platform.models import ClinicalFinding, IdentityProvider, Job, Patient, User
from endostudio.platform.services import institutions, labels
from endostudio.platform.services.projects import create_project, update_project
from endostudio.platform.tenancy import TenantModel, scope
from endostudio.training.services import policies, reports, retraining, runs
from endostudio.vision.formats import FORMATS
from endostudio.vision.pipeline import Box
from endostudio.vision.shapes import Kind, Shape, mask_of, runs_of
from endostudio.vision.synthetic import Exam
from tests.analysis.hrme import support as hrme
from tests.analysis.motility import support as motility
from tests.analysis.tissue import support as tissue
from tests.datasets import sources
from tests.datasets import support as datasets
from tests.inference.support import png_of, stored_model
from tests.support.hospital import PASSWORD, Hospital
from tests.support.site import command
from tests.training.support import TINY

# The ids of the rows that tests ask for by name.
named = {}


def video(seed):
    return Exam(seed, frames=40, size=(400, 250), name="ROSSI MARIO").write(SCRATCH / f"{seed}.mp4")


def released(hospital, content, patient, **options):
    upload = hospital.ingest(content, patient, **options)
    assert upload.recording, upload.job.error
    hospital.confirm(upload.recording)
    return list(upload.frames.filter(status__in=Frame.CHOSEN))


def both(hospital, frame, first, second=None):
    hospital.answer(frame, *first, seconds=4.5)
    hospital.answer(frame, *(first if second is None else second), by=hospital.admin, seconds=6)


def decide(hospital, frame, decision, **more):
    basis = [answer.current_id for answer in frame.annotations.all()]
    reviews.decide(frame, hospital.reviewer, decision, basis, **more)


def freeze(hospital, name, project=None, **options):
    version = datasets.freeze(hospital, project, **options)
    assert version.is_frozen, version.job.error
    named[name] = version.pk
    return version


def lesions(north):
    """Four patients with sound answers, a withdrawn version, and a sound version."""
    update_project(north.project, raters=2, keep_every=3)
    profile = DeviceProfile.objects.create(name="Tower 1", masks=[[0.5, 0.8, 0.6, 0.9]])
    of = {}
    for number, split in enumerate(("train", "train", "val", "test"), 1):
        patient = f"P-{number}"
        of[number] = released(
            north, video(number), patient, profile=profile if number == 2 else None
        )
        splits.keep({patient: split})
        both(north, of[number][0], [north.square(60, 60, 70)], [north.square(62, 61, 70)])
    freeze(north, "withdrawn_version")
    masked = of[4][0]
    privacy.add_masks(masked, [Box(0.4, 0.1, 0.6, 0.2)], False, north.admin)
    privacy.add_cut(masked.recording, 1.4, 1.6, north.admin)
    north.work()
    north.confirm(masked.recording)
    named.update(masked_recording=masked.recording_id, recorder_recording=of[2][0].recording_id)

    negative, brushed, excluded, returned, corrected, drafted = of[2][1:7]
    both(north, negative, [])
    brush = runs_of(mask_of(north.square(40, 90, 50), (brushed.width, brushed.height)))
    both(north, brushed, [Shape(Kind.MASK, north.labels[1].pk, runs=brush)])
    for frame in (excluded, returned, corrected):
        both(north, frame, [north.square()], [north.square(100, 100)])
    decide(north, excluded, "exclude")
    decide(north, returned, "return", comment="Look at the left fold.")
    basis = [answer.current_id for answer in corrected.annotations.all()]
    sitting = answers.Sitting(is_correction=True)
    reviews.correct(corrected, north.reviewer, [north.square(30, 30)], False, sitting, basis)
    results = motility.to_results([north.square()], drafted)
    answers.save_draft(drafted, north.annotator, answers.Sitting(), results)
    carrying.carry(north.answer(of[3][2], north.square(60, 60, 70)))
    north.work()
    queue.skip(of[3][1], north.annotator)
    queue.assign(north.project, of[3][0].recording.patient, [north.annotator, north.admin])
    queue.set_order(north.project, True)
    ClinicalFinding.objects.create(patient=of[1][0].recording.patient, histology="SCC")
    for number in of:
        frames.correct_frame_quality(of[number][0], "blurred", north.annotator)
    frames.set_chosen(of[3][-1], False)
    named.update(negative=negative.pk, corrected=corrected.pk, drafted=drafted.pk)
    return of, freeze(north, "sound_version", fold_count=2)


def wrongly_settled(north, of):
    """What this release got wrong, beside a choice that a reviewer really made."""
    label_tie, presence_tie, vanished, landmarks, chosen = of[1][1:6]
    large = north.square(40, 40, 110)
    both(north, label_tie, [north.square(label=0)], [north.square(label=1)])
    decide(north, label_tie, "accept")
    both(north, presence_tie, [north.square()], [])
    decide(north, presence_tie, "accept")
    both(north, vanished, [large, north.square(160, 100, 20)], [large])
    point = labels.add_label(north.project, "Anterior commissure", kind="point")
    both(north, landmarks, [Shape(Kind.POINT, point.pk, ((80, 80),))])
    both(north, chosen, [north.square()], [])
    decide(north, chosen, "accept", annotation=chosen.annotations.get(author=north.admin))
    named.update(label_tie=label_tie.pk, presence_tie=presence_tie.pk, vanished=vanished.pk)
    named.update(landmarks_only=landmarks.pk, chosen_negative=chosen.pk)

    first, second = (labels.add_label(north.project, name) for name in ("Plaque", "White patch"))
    both(north, of[4][1], [Shape(Kind.BOX, first.pk, ((50, 50), (110, 120)))])
    labels.merge_label(first, second)
    labels.merge_label(second, north.labels[2])
    north.work()
    named.update(first_merged_label=first.pk, second_merged_label=second.pk)
    return freeze(north, "wrong_version")


def stills_and_imports(north):
    pages = [Image.fromarray(hrme.field(seed=seed)[:120, :120]) for seed in (1, 2)]
    pages[0].save(SCRATCH / "pages.tif", save_all=True, append_images=pages[1:])
    named["two_page_recording"] = north.ingest(SCRATCH / "pages.tif", "P-5").recording_id
    for name, seed in (("confirmed_import", 1), ("unchecked_import", 2), ("previewed_import", 3)):
        task = sources.task("one/a.png", [("lump", sources.SPOT)])
        files = {"tasks.json": [task], "one/a.png": sources.screen(seed)}
        source = datasets.finished(datasets.receive(north, datasets.zipped(files)))
        named[name] = source.pk
        if name != "previewed_import":
            chosen = {str(label.id): str(north.labels[0].pk) for label in Preview.of(source).labels}
            imports.begin(north.admin, source, Choices("one", f"IMP-{seed}", labels=chosen))
            north.work()
        if name == "confirmed_import":
            north.confirm(Recording.objects.last())


def models(north, of, version):
    policies.set_policy(north.engineer, north.project, "outlines", retrains=True, every_frames=1)
    run = datasets.finished(runs.start(north.engineer, version, "lesion-unet", TINY))
    assert run.model, run.job.error
    colours = stored_model(north, SCRATCH, labels=[north.labels[0].name], colours=[(200, 90, 90)])
    for model in (run.model, colours):
        deployments.promote(north.engineer, north.project, model)
    reports.start(north.engineer, run.model, version, colours)
    playback.start(of[1][0].recording, 2)
    north.work()
    proposal = next(one for frame in of[3][3:] for one in frame.proposals.exclude(prediction=None))
    taken = Shape.from_json(proposal.shape | {"proposal": proposal.pk})
    both(north, proposal.frame, [taken])
    retraining.keep_retraining()
    north.work()
    policies.set_policy(north.engineer, north.project, "outlines", retrains=False)
    retraining.keep_retraining()
    failed = ModelImport.objects.create(name="Broken", member=north.engineer, key="0" * 32)
    failed.job = control.start("import-model", failed, import_id=failed.pk)
    failed.save()
    north.work()
    named["trained_model"] = run.model.pk


def analyses(north):
    for name, stated in (("stated_probe", True), ("assumed_probe", False)):
        project = create_project("hrme", name=name.replace("_", " ").capitalize())
        if stated:
            calibrating.set_probe(north.admin, project, hrme.DIAMETER_UM)
        calibrating.enter(north.engineer, project, area_um2=175, eccentricity=1)
        picture = png_of(hrme.field(hrme.NEOPLASTIC * stated, seed=stated))
        (frame,) = released(north, picture, "P-1", project=project)
        north.work()
        biopsy = Biopsy(project=project, patient=frame.recording.patient)
        biopsies.save(north.annotator, biopsy, "benign", list(Result.objects.filter(frame=frame)))
        named[name] = project.pk

    project = tissue.tissue_project(north, keep_every=12)
    tissue.deploy(north, project)
    # The same file as in the first project, so the two recordings are twins.
    frame, other, *_ = released(north, SCRATCH / "1.mp4", "P-1", project=project)
    north.answer(frame, tissue.patch(project, "tumour", 60))
    heat_maps.ask_for(frame)
    tissue.ask(north, other, "similar")
    north.work()
    named["twin_recording"] = frame.recording_id
    freeze(north, "tissue_version", project)

    project = motility.motility_project(keep_every=8)
    motility.deploy(north, project, SCRATCH)
    marked = released(north, video(5), "P-2", project=project)[:3]
    assert motility.send(north, marked).status_code == 200
    freeze(north, "motility_version", project)


def people(north):
    User.objects.create_superuser("root@example.org", "Root", PASSWORD)
    Authenticator.objects.create(user=north.engineer.user, type="totp", data={"secret": "A" * 32})
    IdentityProvider.objects.create(issuer="https://north.invalid", endpoints={})
    SocialAccount.objects.create(user=north.reviewer.user, provider="north", uid="1")
    institutions.invite("new@north.example", ["annotator"], north.admin)
    named["token"] = institutions.create_token(north.admin, "Upgrade")
    Patient.objects.create(pseudonym="Gone-1")
    patients.erase(north.admin, Patient.objects.get(pseudonym="Gone-1"), "Gone-1")
    north.work()


def unfinished(north, version):
    """Work that is waiting when the site stops for its upgrade."""
    (cut, *_) = released(north, video(6), "P-6")
    north.work()
    privacy.add_cut(cut.recording, 0.2, 0.5, north.admin)
    named["pending_cut_recording"] = cut.recording_id
    named["waiting_upload"] = north.send(sources.screen(4), "P-7").pk
    settings.DROP_QUIET_SECONDS = 0
    (folder := drop_folder.root() / north.project.slug / "P-8").mkdir(parents=True)
    (folder / "still.png").write_bytes(sources.screen(5))
    drop_folder.take_finished_files()
    named["waiting_export"] = exports.start(north.engineer, "coco", version=version).pk
    named["waiting_version"] = versions.freeze(north.engineer, north.project).pk


def keep_exports(hospital):
    """Into exports/VERSION/FORMAT/. The exports themselves do not stay in the site."""
    for version in DatasetVersion.objects.filter(state="frozen"):
        for format in FORMATS:
            export = datasets.export(hospital, format, version=version)
            if export.key:
                datasets.archive_of(export).extractall(TOP / "exports" / str(version.pk) / format)
            folder = settings.MEDIA_ROOT / export.folder
            export.job.delete()
            export.delete()
            shutil.rmtree(folder, ignore_errors=True)


def main(out):
    settings.ALLOWED_HOSTS = ["testserver"]
    migrate()
    north, south, consortium = map(Hospital, ("North", "South", "Consortium"))
    with scope(north.institution):
        of, sound = lesions(north)
        wrong = wrongly_settled(north, of)
        freeze(north, "filtered_version", labels=[north.labels[0]], no_finding=False)
        freeze(north, "quality_version", frame_quality=True)
        stills_and_imports(north)
        models(north, of, sound)
        analyses(north)
        people(north)
        named["shared_version"] = datasets.share(north, wrong, consortium).copy_id
    with scope(south.institution):
        update_project(south.project, keep_every=20)
        for frame in released(south, video(7), "P-1"):
            south.answer(frame, south.square())
        datasets.share(south, freeze(south, "south_version"), consortium)
    with scope(consortium.institution):
        copies = list(DatasetVersion.objects.all())
        combined = combining.combine(consortium.engineer, "Pooled", copies, "South", 2)
        named["combined_version"] = combined.pk
        sharing.publish(consortium.admin, stored_model(consortium, SCRATCH), [south.institution])
        sharing.new_code(consortium.admin)
        consortium.work()
    for hospital in (north, south, consortium):
        with scope(hospital.institution):
            keep_exports(hospital)
    with scope(south.institution):
        archive = datasets.finished(archives.start(south.admin))
        list(south.browser(south.admin).get(south.url("download-archive", archive.pk)))
        departures.ask(south.admin, "South")
    with scope(north.institution):
        unfinished(north, sound)
        datasets.export(north, version=wrong)
        print(list(Job.objects.exclude(state="done").values_list("kind", "state", "error")))

    for model in apps.get_models():
        if issubclass(model, TenantModel):
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT count(*) FROM {model._meta.db_table}")
                assert cursor.fetchone()[0], f"There is no {model.__name__}."
    connection.cursor().execute("VACUUM")
    connection.close()
    for arguments in (["verify"], ["backup", TOP / "backup.tar"]):
        subprocess.run(command(*arguments, "--data-dir", TOP / "data"), check=True)
    (TOP / "named.json").write_text(json.dumps(named, indent=2))
    # Wake-ups name the machine that sent them, and the sweeper sends them again.
    for name in ("queue", "queue-control", "scratch"):
        shutil.rmtree(TOP / "data" / name)
    with tarfile.open(out, "w:xz", preset=9) as tar:
        for path in sorted(TOP.iterdir()):
            tar.add(path, path.name)


if __name__ == "__main__":
    main(sys.argv[1])
