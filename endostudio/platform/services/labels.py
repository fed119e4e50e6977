"""Labels are never deleted, so no class index moves and no open drawing loses its label."""

import unicodedata

from django.db import transaction
from django.dispatch import Signal

from endostudio.platform.models import Label, Project
from endostudio.platform.project_templates import COLOURS
from endostudio.vision.errors import BadInput

# Sent with `project`: raters who chose the two labels now agree.
labels_merged = Signal()

MOST_LABELS = 200


@transaction.atomic
def add_label(
    project: Project, name: str, colour: str = "", kind: str = Label.Kind.REGION, code: str = ""
) -> Label:
    class_index = project.labels.count()
    if class_index >= MOST_LABELS:
        raise BadInput(f"A project can have up to {MOST_LABELS} labels.")
    label = Label(project=project, class_index=class_index, kind=kind, code=code)
    return edit_label(label, name, colour or COLOURS[class_index % len(COLOURS)])


@transaction.atomic
def edit_label(label: Label, name: str, colour: str) -> Label:
    if any(unicodedata.category(letter) in {"Cc", "Cs", "Cn"} for letter in name):
        raise BadInput("A label's name cannot hold control characters.")
    if label.project.labels.filter(name__iexact=name).exclude(pk=label.pk).exists():
        raise BadInput("The project has a label with this name already.")
    label.name, label.colour = name, colour.lower()
    label.save(update_fields=["name", "colour"] if label.pk else None)
    return label


@transaction.atomic
def set_retired(label: Label, retired: bool) -> None:
    """Bringing back a merged label undoes the merge, as stored shapes still name it."""
    label.refresh_from_db()
    if retired and not label.project.labels.filter(retired=False).exclude(pk=label.pk).exists():
        raise BadInput("A project needs at least one label in use.")
    unmerged = not retired and label.merged_into_id is not None
    label.retired = retired
    if unmerged:
        label.merged_into = None
    label.save()
    if unmerged:
        labels_merged.send(Label, project=label.project)


@transaction.atomic
def merge_label(label: Label, into: Label) -> None:
    into.refresh_from_db()
    if into.project_id != label.project_id or into.pk == label.pk or into.retired:
        raise BadInput("Choose another label that this project has in use.")
    if into.kind != label.kind:
        raise BadInput("Only labels that mark the same kind of thing can be merged.")
    Label.objects.filter(merged_into=label).update(merged_into=into)
    label.retired, label.merged_into = True, into
    label.save()
    labels_merged.send(Label, project=label.project)


def shown_labels(project: Project) -> dict[int, Label]:
    """For each of the project's label ids, the label that it reads as after merges."""
    labels = project.labels.in_bulk()
    return {pk: labels[label.merged_into_id or pk] for pk, label in labels.items()}
