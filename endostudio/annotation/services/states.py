"""From raters' answers and reviewers' decisions to the agreed annotation of a frame."""

from typing import Any

from django.db import transaction

from endostudio.annotation.models import FrameState, Review
from endostudio.annotation.selectors import answers_on, basis_of, read_shapes
from endostudio.ingest.models import Frame, Recording
from endostudio.ingest.selectors import released_frames
from endostudio.platform.jobs import control
from endostudio.platform.jobs.registry import job_kind
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.models import Project
from endostudio.platform.permissions import Permission
from endostudio.platform.services.labels import shown_labels
from endostudio.vision import consensus, shapes
from endostudio.vision.shapes import Shape

Status = FrameState.Status


def agreed_shapes(state: FrameState) -> list[Shape] | None:
    """The agreed annotation of a frame. Exports and training use nothing else.

    An empty list is an agreed "no finding". None means that there is no agreed answer: the frame
    is unanswered, disputed, excluded, or not released.
    """
    if state.stale:
        state = settle(state.frame)
    if state.released and state.status == Status.AGREED:
        return shapes.load(state.shapes)
    return None


@transaction.atomic
def settle(frame: Frame) -> FrameState:
    """Works the frame's state out afresh. Called with every answer and every review."""
    project, size = Project.objects.get(pk=frame.project_id), (frame.width, frame.height)
    labels = shown_labels(project)
    answers = list(answers_on(frame))
    drawn = [read_shapes(answer.current.shapes, labels) for answer in answers if answer.current]
    agreement = consensus.agreement(drawn, size) if len(drawn) > 1 else None
    disputed = agreement is not None and agreement < project.agreement_threshold
    review = frame.reviews.last()
    decided = review and review.decision != Review.Decision.RETURN
    reviewed = bool(review and decided and review.basis == basis_of(answers))

    agreed: list[Shape] = []
    if any(answer.returned_by_id for answer in answers):
        status = Status.RETURNED
    elif review and reviewed:
        status = Status.EXCLUDED if review.decision == Review.Decision.EXCLUDE else Status.AGREED
        agreed = read_shapes(review.shapes, labels)
    elif len(answers) < project.raters:
        status = Status.OPEN
    # Once a reviewer has had a say, a changed answer goes back to one.
    elif disputed or review or project.review_all:
        status = Status.REVIEW
    else:
        status, agreed = Status.AGREED, consensus.majority(drawn, size)

    values = {
        "project": project,
        "patient_id": frame.recording.patient_id,
        "released": released_frames().filter(pk=frame.pk).exists(),
        "status": status,
        "answers": len(answers),
        "agreement": agreement,
        "reviewed": reviewed,
        "shapes": shapes.dump(agreed),
        "labels": [shape.label for shape in agreed],
        "stale": False,
    }
    return FrameState.objects.update_or_create(frame=frame, defaults=values)[0]


def follow_frames(recording: Recording, **signal: Any) -> None:
    """Keeps `released` true to the recording's frames."""
    released = released_frames().filter(recording=recording)
    states = FrameState.objects.filter(frame__recording=recording)
    states.exclude(frame__in=released).update(released=False)
    states.filter(frame__in=released).update(released=True)
    FrameState.objects.bulk_create(
        FrameState(frame=frame, project=recording.project, patient=recording.patient)
        for frame in released.filter(state=None).only("institution")
    )


def settle_later(project: Project, **signal: Any) -> None:
    if FrameState.objects.filter(project=project, answers__gt=0).update(stale=True):
        control.start("settle-project", project, project_id=project.pk)


@job_kind("settle-project", queue="bulk", permission=Permission.MANAGE)
def settle_project(run: JobRun, project_id: int) -> None:
    stale = list(FrameState.objects.filter(project=project_id, stale=True).values_list("pk"))
    for position, (frame_id,) in enumerate(stale):
        run.report("Working out agreement again", position / len(stale))
        settle(Frame.objects.get(pk=frame_id))
