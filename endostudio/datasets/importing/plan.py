"""From a preview and a person's choices to what will be imported. The page and the job both ask."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Self
from uuid import uuid4

from django.utils.crypto import salted_hmac

from endostudio.datasets.importing.preview import Entry, Preview
from endostudio.datasets.models import Import
from endostudio.ingest.models import DeviceProfile, Upload
from endostudio.platform.models import Label, Project
from endostudio.platform.services.patients import barred
from endostudio.vision.errors import BadInput
from endostudio.vision.formats import ImportedImage, PatientRule, patient_of
from endostudio.vision.formats.notes import Notes
from endostudio.vision.intake import PSEUDONYM_RULE, checked_pseudonym, is_pseudonym

FORMAT_1_FILE = "choices.json"
NEW, SKIP = "new", "skip"


@dataclass(frozen=True)
class Choices:
    patient_by: str
    """"column", "folder" or "pattern" as in `PatientRule`; "one" pseudonym; or "image"."""
    patient_value: str = ""
    keep_pseudonyms: bool = False
    site: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    """For the id of each of the source's labels: the id of ours, NEW or SKIP."""

    def save(self, source: Import) -> str:
        """Under a name of their own, so that a second click cannot change a running import's."""
        name = f"choices-{uuid4().hex}.json"
        (source.folder / name).write_text(json.dumps(asdict(self)))
        return name

    @classmethod
    def of(cls, source: Import) -> Self:
        """Those that its job was started with."""
        assert source.job is not None
        name = source.job.arguments.get("choices", FORMAT_1_FILE)
        return cls(**json.loads((source.folder / name).read_text()))


@dataclass(frozen=True)
class Placed:
    position: int
    entry: Entry
    told_by: str
    pseudonym: str
    masks: list[list[float]]
    """The default recorder's, and what someone has hidden in another project's copy."""

    @property
    def patient_key(self) -> str:
        return self.pseudonym.lower()


@dataclass(frozen=True)
class Plan:
    images: list[Placed]
    left_out: Notes

    @property
    def by_patient(self) -> dict[str, list[Placed]]:
        patients = defaultdict(list)
        for image in self.images:
            patients[image.patient_key].append(image)
        return dict(patients)

    @property
    def splits(self) -> dict[str, set[str]]:
        """The splits that the source has each patient in."""
        return {
            patient: {image.entry.split for image in images} - {""}
            for patient, images in self.by_patient.items()
        }


def kinds_for(project: Project, kind: str) -> tuple[str, ...]:
    """What a source's label may become, the usual first. A class of patches is a box's label."""
    is_patch_class = project.kind == Project.Kind.TISSUE and kind == Label.Kind.FRAME
    return (Label.Kind.REGION, kind) if is_patch_class else (kind,)


def plan_for(project: Project, preview: Preview, choices: Choices) -> Plan:
    here, owners = _known_images(project)
    masks_for, is_barred = _masks_by_checksum(), barred()
    plan, seen = Plan([], Notes()), set()
    for position, entry in enumerate(preview.entries):
        told_by = _told_by(entry, choices)
        pseudonym = _pseudonym(project, told_by, choices) if told_by else ""
        if entry.problem:
            reason = entry.problem
        elif not told_by:
            reason = "The rule finds no patient for the image."
        elif is_barred(pseudonym) or is_barred(told_by):
            reason = "The image's patient was erased."
        elif entry.checksum in here:
            reason = "The image is in this project already."
        elif entry.checksum in seen:
            reason = "The image is an exact copy of another in the upload."
        elif owners.get(entry.checksum, pseudonym).lower() != pseudonym.lower():
            reason = "The image is in another project already, under another pseudonym."
        else:
            seen.add(entry.checksum)
            plan.images.append(
                Placed(position, entry, told_by, pseudonym, masks_for[entry.checksum])
            )
            continue
        plan.left_out.add(reason, entry.path)
    return plan


def _known_images(project: Project) -> tuple[set[str], dict[str, str]]:
    """Checksums in this project, and whose each is in any. One image is never two patients'."""
    taken_in = Upload.objects.filter(state=Upload.State.DONE)
    here = set(taken_in.filter(project=project).values_list("checksum", flat=True))
    return here, dict(taken_in.values_list("checksum", "patient__pseudonym"))


def _masks_by_checksum() -> Mapping[str, list[list[float]]]:
    profile = DeviceProfile.objects.filter(is_default=True).first()
    masks = defaultdict[str, list[list[float]]](lambda: list(profile.masks) if profile else [])
    for checksum, drawn in Upload.objects.exclude(masks=[]).values_list("checksum", "masks"):
        masks[checksum] += [mask for mask in drawn if mask not in masks[checksum]]
    return masks


def _told_by(entry: Entry, choices: Choices) -> str:
    if choices.patient_by == "one":
        return checked_pseudonym(choices.patient_value)
    if choices.patient_by == "image":
        return entry.checksum
    rule = PatientRule(choices.patient_by, choices.patient_value)  # type: ignore[arg-type]
    return (patient_of(ImportedImage(entry.path, (0, 0), fields=entry.fields), rule) or "").strip()


def _pseudonym(project: Project, told_by: str, choices: Choices) -> str:
    if choices.patient_by == "one":
        return told_by
    if choices.keep_pseudonyms and choices.patient_by != "image":
        if not is_pseudonym(told_by):
            raise BadInput(f"Not all of these are pseudonyms, so none is kept. {PSEUDONYM_RULE}")
        return told_by
    return coded(project, told_by)


def coded(project: Project, told_by: str) -> str:
    """Keyed, so that it cannot be traced back, and the same in a later import to this project."""
    keyed = salted_hmac("import.patient", f"{project.pk}:{told_by.casefold()}", algorithm="sha256")
    return f"IMP{project.pk}-{keyed.hexdigest()[:10].upper()}"
