"""What retiring, merging or bringing back a label does to the experts' work."""

from collections.abc import Collection

from django.db.models import QuerySet

from endostudio.annotation.models import Annotation, Review
from endostudio.platform.consequences import Consequences
from endostudio.platform.errors import Conflict
from endostudio.platform.models import Label
from endostudio.platform.services import labels

FROZEN_STAY = "Frozen dataset versions, and the models trained on them, do not change."


def of_retiring(label: Label) -> Consequences:
    if label.retired:
        raise Conflict(f"“{label}” is out of use already.")
    labels.require_another_in_use(label)
    return Consequences(
        f"Retire “{label}”?",
        "Retire the label",
        _work_with([label, *labels.merged_under(label)], "keep it"),
        ["Experts are no longer offered it. Work that has it is still exported with it."],
        undo="You can bring it back from the list of labels.",
    )


def of_merging(label: Label, into: Label) -> Consequences:
    labels.require_mergeable(label, into)
    followers = labels.merged_under(label)
    notes = [
        f"Everything marked “{label}” will be shown, exported and trained on as “{into}”. "
        "Agreement is worked out again, so frames on which experts chose these two labels may "
        "become agreed without a reviewer.",
        *_about(followers, f"Merged into “{label}” earlier, and so going with it"),
        FROZEN_STAY,
    ]
    return Consequences(
        f"Merge “{label}” into “{into}”?",
        "Merge the labels",
        _work_with([label, *followers], f"will read “{into}”"),
        notes,
        undo=f"Bringing “{label}” back undoes this, except for work that is submitted or "
        f"accepted as “{into}” meanwhile.",
    )


def of_bringing_back(label: Label) -> Consequences | None:
    """None if it was only retired, as no work changes then."""
    if label.merged_into is None:
        return None
    followers = labels.merged_under(label)
    notes = [
        f"Work that was submitted or accepted as “{label.merged_into}” stays so. Agreement is "
        "worked out again, so some agreed frames may go to a reviewer.",
        *_about(followers, f"Merged into “{label}” earlier, and so coming back to it"),
        FROZEN_STAY,
    ]
    return Consequences(
        f"Bring back “{label}”, which is merged into “{label.merged_into}”?",
        "Bring it back",
        _work_with([label, *followers], f"will read “{label}” again"),
        notes,
        undo="You can merge it again.",
    )


def _about(others: Collection[Label], lead: str) -> list[str]:
    return [f"{lead}: {', '.join(f'“{other}”' for other in others)}."] if others else []


def _work_with(used: list[Label], fate: str) -> dict[str, int]:
    ids, project = {label.pk for label in used}, used[0].project_id
    answers = Annotation.objects.filter(frame__project=project, is_correction=False)
    answered = _frames_with(ids, answers.values_list("frame", "current__shapes"))
    reviews = Review.objects.filter(frame__project=project)
    decided = set(_frames_with(ids, reviews.values_list("frame", "shapes")))
    return {
        f"Frames that {fate}": len({*answered, *decided}),
        "Experts' answers on them that use it": len(answered),
        "Of those frames, decided by a reviewer": len(decided),
    }


def _frames_with(ids: set[int], rows: QuerySet) -> list[int]:
    return [
        frame
        for frame, shapes in rows.order_by().iterator()
        if any(shape["label"] in ids for shape in shapes or ())
    ]
