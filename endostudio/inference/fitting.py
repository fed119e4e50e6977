"""Whether a model suits a project, and which of the project's labels its own stand for."""

from collections.abc import Sequence

from endostudio.inference.models import TASK_NAMES, ModelVersion
from endostudio.platform.models import Label, Project
from endostudio.platform.project_templates import TEMPLATES
from endostudio.vision.errors import BadInput
from endostudio.vision.serving.card import ModelLabel, Task

ONLY_FOR = {
    Task.VISIBLE_NUCLEI: Project.Kind.HRME,
    Task.TISSUE: Project.Kind.TISSUE,
    Task.MOTILITY: Project.Kind.MOTILITY,
}
QUALITY_NAMES = TEMPLATES["frame-quality"].frame_classes


def tasks_for(project: Project) -> list[Task]:
    return [task for task in Task if ONLY_FOR.get(task, project.kind) == project.kind]


def label_ids_for(version: ModelVersion, project: Project) -> list[int]:
    """One for each of the model's labels. A frame-quality model needs none of the project's."""
    task = version.card.task
    if task not in tasks_for(project):
        raise BadInput(f"A model for {TASK_NAMES[task].lower()} needs a project of that kind.")
    if task == Task.FRAME_QUALITY:
        quality_classes(version)
        return []
    labels = project.labels.order_by("retired", "class_index")
    ours = list(labels.filter(kind=Label.Kind.REGION) if task.is_segmentation else labels)
    own = version.origin == ModelVersion.Origin.TRAINED and version.project_id == project.pk
    matches = [(label, _match(label, ours, own)) for label in version.card.labels]
    if missing := [f"“{label.name}”" for label, match in matches if match is None]:
        raise BadInput(
            f"{project} has no {'outline ' if task.is_segmentation else ''}label for the model's "
            f"{', '.join(missing[:5])}{' and others' if missing[5:] else ''}. "
            "Add or rename labels so that the names agree, then promote it."
        )
    found = [match for _, match in matches if match]
    if all((match.merged_into or match).retired for match in found):
        raise BadInput(f"{project} has retired every label that this model knows.")
    return [match.pk for match in found]


def quality_classes(version: ModelVersion) -> list[str]:
    """The code of the quality class that each of a frame-quality model's labels stands for."""
    known = {_plain(word): code for code, name in QUALITY_NAMES.items() for word in (code, name)}
    codes = [known.get(one.code) or known.get(_plain(one.name), "") for one in version.card.labels]
    if "" in codes or "informative" not in codes or len(set(codes)) < max(len(codes), 2):
        raise BadInput(
            "A frame-quality model needs the class “informative”, and besides it only "
            "“blurred”, “specular” or “underexposed”."
        )
    return codes


def _match(label: ModelLabel, ours: Sequence[Label], trained_here: bool) -> Label | None:
    by_code = [one for one in ours if label.code and one.code == label.code]
    # A project's own label may have been renamed since, but its class index is permanent.
    by_index = [one for one in ours if trained_here and one.class_index == label.index]
    by_name = [one for one in ours if _plain(one.name) == _plain(label.name)]
    return next(iter(by_code + by_name + by_index), None)


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
