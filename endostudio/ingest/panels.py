"""Later apps add to the recording page here, when they load."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from django.template.loader import render_to_string

from endostudio.ingest.models import Recording
from endostudio.platform.pages import MemberRequest


@dataclass(frozen=True, order=True)
class Panel:
    position: int
    template: str
    context: Callable[[MemberRequest, Recording], dict[str, Any] | None] = field(compare=False)
    """What the template needs besides `recording`, or None to leave the panel out."""
    place: Literal["actions", "sections"] = "sections"
    """Among the buttons beside the title, or at full width above the frames."""


recording_panels: list[Panel] = []


def drawn_panels(request: MemberRequest, recording: Recording) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {"actions": [], "sections": []}
    for panel in sorted(recording_panels):
        if (context := panel.context(request, recording)) is not None:
            html = render_to_string(panel.template, {"recording": recording, **context}, request)
            places[panel.place].append(html)
    return places
