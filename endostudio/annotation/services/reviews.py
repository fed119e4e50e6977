"""A reviewer's decisions. Each names what was seen, and fails if that has moved on."""

from collections.abc import Sequence

from django.db import transaction

from endostudio.annotation.models import Annotation, Review, Version
from endostudio.annotation.selectors import (
    answers_on,
    basis_of,
    last_review_on,
    read_shapes,
    visible_annotations,
)
from endostudio.annotation.services import answers, states
from endostudio.ingest.models import Frame
from endostudio.platform.errors import Conflict
from endostudio.platform.models import Member
from endostudio.platform.services.labels import shown_labels
from endostudio.vision import consensus
from endostudio.vision import shapes as geometry
from endostudio.vision.errors import BadInput
from endostudio.vision.shapes import Shape

Decision = Review.Decision


def reviewable_answers(frame: Frame, reviewer: Member) -> list[Annotation]:
    given = list(answers_on(frame).select_related("author__user"))
    if not given:
        raise BadInput("Nobody has answered this frame yet.")
    if not visible_annotations(reviewer).filter(frame=frame).exists():
        raise BadInput("This frame still needs answers, and experts work blind to each other.")
    return given


def require_all_answers(frame: Frame, given: Sequence[Annotation]) -> None:
    if len(given) < frame.project.raters:
        raise BadInput(f"This frame has {len(given)} of its {frame.project.raters} answers so far.")


def _is_as_seen(frame: Frame, basis: Sequence[int], last_review: int) -> bool:
    return sorted(basis) == basis_of(answers_on(frame)) and last_review == last_review_on(frame)


def majority_of(frame: Frame, given: Sequence[Annotation]) -> list[Shape]:
    stored = [answer.current.shapes for answer in given if answer.current]
    if len(stored) == 1:
        # With its own labels, so that undoing a merge reaches it.
        return geometry.load(stored[0])
    labels = shown_labels(frame.project)
    drawn = [read_shapes(shapes, labels) for shapes in stored]
    return consensus.majority(drawn, (frame.width, frame.height))


@transaction.atomic
def decide(
    frame: Frame,
    reviewer: Member,
    decision: str,
    basis: Sequence[int],
    annotation: Annotation | None = None,
    comment: str = "",
    last_review: int = 0,
) -> Review:
    """Accepts, returns or excludes. `annotation` narrows the first two to one rater's answer."""
    given = reviewable_answers(frame, reviewer)
    if decision == Decision.ACCEPT:
        require_all_answers(frame, given)
    if not _is_as_seen(frame, basis, last_review):
        raise Conflict("An answer or a review changed while you were looking. Please look again.")
    concerned = [answer for answer in given if annotation in (None, answer)]
    if not concerned:
        raise BadInput("That answer is not on this frame.")
    if decision == Decision.RETURN and not comment:
        raise BadInput("Write a comment that says what to change.")
    accepted = majority_of(frame, concerned) if decision == Decision.ACCEPT else []
    returned = concerned if decision == Decision.RETURN else []
    return _record(frame, reviewer, decision, basis, accepted, comment, returned)


def correct(
    frame: Frame,
    reviewer: Member,
    shapes: Sequence[Shape],
    no_finding: bool,
    sitting: answers.Sitting,
    basis: Sequence[int],
    last_review: int = 0,
) -> Version:
    """The drawing is always kept. It decides the frame only if nothing changed meanwhile."""
    require_all_answers(frame, reviewable_answers(frame, reviewer))
    shapes = answers.checked(frame, reviewer, shapes, no_finding)
    with transaction.atomic():
        version = answers.store_version(frame, reviewer, shapes, sitting)
        if not version.conflicted and _is_as_seen(frame, basis, last_review):
            _record(frame, reviewer, Decision.CORRECT, basis, shapes)
            return version
    if version.conflicted:
        raise answers.VersionConflict(version.annotation)
    standing = frame.reviews.filter(pk=last_review_on(frame), reviewer=reviewer).first()
    is_retry = standing and (standing.shapes, standing.basis) == (version.shapes, sorted(basis))
    if not is_retry:
        raise Conflict(
            "An answer or a review changed while you were correcting. "
            "Your drawing is kept: open the review again to decide."
        )
    return version


def _record(
    frame: Frame,
    reviewer: Member,
    decision: str,
    basis: Sequence[int],
    shapes: Sequence[Shape],
    comment: str = "",
    returned: Sequence[Annotation] = (),
) -> Review:
    review = Review.objects.create(
        frame=frame,
        reviewer=reviewer,
        decision=decision,
        comment=comment,
        shapes=geometry.dump(shapes),
        basis=sorted(basis),
    )
    if returned:
        frame.annotations.filter(pk__in=[answer.pk for answer in returned]).update(
            returned_by=review
        )
    else:
        frame.annotations.update(returned_by=None)
    states.settle(frame)
    return review
