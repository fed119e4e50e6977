from itertools import cycle
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import F, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from endostudio.annotation.models import Annotation, FrameState, Version
from endostudio.annotation.overlays import marks_of
from endostudio.annotation.selectors import (
    basis_of,
    editable_frames,
    last_review_on,
    read_shapes,
    released_states,
    require_confirmed,
)
from endostudio.annotation.services import reviews
from endostudio.annotation.services.states import agreed_shapes
from endostudio.platform.forms import RowsField
from endostudio.platform.models import Project
from endostudio.platform.pages import ACT, MemberRequest, go_to, member_page, page_of, values_of
from endostudio.platform.permissions import Permission
from endostudio.platform.services.labels import shown_labels
from endostudio.vision import consensus

Status = FrameState.Status

# Raters differ in their dashes as well as their colour.
RATER_LOOKS = [
    ("#ffd21f", "none"),
    ("#4da6ff", "12 6"),
    ("#5ce65c", "2 6"),
    ("#ff6bd6", "14 5 2 5"),
    ("#ff9a2e", "6 6"),
    ("#b18cff", "22 6"),
    ("#2ee6d6", "2 5 2 12"),
]


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[(name, name) for name in ("accept", "return", "exclude")])
    annotation = forms.ModelChoiceField(Annotation.objects.all(), required=False)
    basis = RowsField(Version.objects.only("pk"))
    last_review = forms.IntegerField()
    comment = forms.CharField(max_length=2000, required=False)


def _listed(project: Project, status: str) -> QuerySet[FrameState]:
    """The most disputed first."""
    states = released_states(project).filter(status=status)
    return states.order_by(F("agreement").asc(nulls_last=True), "frame_id")


@member_page(Permission.REVIEW)
def review_list(request: MemberRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=pk)
    choices = [Status.REVIEW, Status.RETURNED, Status.AGREED, Status.EXCLUDED]
    status = next((choice for choice in choices if choice == request.GET.get("status")), choices[0])
    states = _listed(project, status).select_related("frame", "patient")
    page, labels = page_of(request, states, 60), shown_labels(project)
    tiles = [(state, marks_of(agreed_shapes(state) or [], state.frame, labels)) for state in page]
    context = {
        "project": project,
        "page": page,
        "tiles": tiles,
        "status": status,
        "choices": choices,
    }
    return render(request, "annotation/reviews.html", context)


@member_page(Permission.REVIEW)
def next_review(request: MemberRequest, pk: int) -> HttpResponse:
    return _to_next(request, get_object_or_404(Project, pk=pk))


def _to_next(request: MemberRequest, project: Project) -> HttpResponse:
    if waiting := _listed(project, Status.REVIEW).first():
        return go_to("review", waiting.pk)
    messages.success(request, "No frame is left to review.")
    return go_to("reviews", project.pk)


@member_page(Permission.REVIEW)
def review(request: MemberRequest, pk: int) -> HttpResponse:
    frame = get_object_or_404(
        editable_frames().select_related("project", "recording__patient"), pk=pk
    )
    require_confirmed(frame)
    given = reviews.reviewable_answers(frame, request.member)
    labels = shown_labels(frame.project)
    drawn = [read_shapes(answer.current.shapes, labels) for answer in given if answer.current]
    raters: list[dict[str, Any]] = [
        {
            "answer": answer,
            "letter": chr(ord("A") + position),
            "colour": colour,
            "dashes": dashes,
            "marks": marks_of(shapes, frame, labels),
            "dice": [
                None
                if other is shapes
                else consensus.dice(shapes, other, (frame.width, frame.height))
                for other in drawn
            ],
        }
        for position, (answer, shapes, (colour, dashes)) in enumerate(
            zip(given, drawn, cycle(RATER_LOOKS), strict=False)
        )
    ]
    state = FrameState.objects.get(frame=frame)
    decided = agreed_shapes(state) if state.reviewed else None
    context = {
        "project": frame.project,
        "frame": frame,
        "state": state,
        "raters": raters,
        "basis": basis_of(given),
        "last_review": last_review_on(frame),
        "majority": marks_of(reviews.majority_of(frame, given), frame, labels),
        "decided": None if decided is None else marks_of(decided, frame, labels),
        "reviews": frame.reviews.select_related("reviewer__user").reverse(),
        "left": _listed(frame.project, Status.REVIEW).count(),
    }
    return render(request, "annotation/review.html", context)


@member_page(Permission.REVIEW, ACT)
def decide(request: MemberRequest, pk: int) -> HttpResponse:
    frame = get_object_or_404(editable_frames(), pk=pk)
    values = values_of(DecisionForm(request.POST))
    values["basis"] = [version.pk for version in values["basis"]]
    reviews.decide(frame, request.member, **values)
    return _to_next(request, frame.project)
