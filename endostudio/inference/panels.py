"""Other apps add their parts to the model pages here, when they load."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from endostudio.platform.pages import MemberRequest
from endostudio.platform.permissions import Permission


@dataclass(frozen=True)
class Panel:
    position: int
    template: str
    context: Callable[[MemberRequest, Any], Mapping[str, Any] | None]
    """From the request and the page's subject. None leaves the panel out."""
    permission: Permission = Permission.VIEW


# The subject is the project.
project_panels: list[Panel] = []
# The subject is None: this is the institution's page, for models with no project.
institution_panels: list[Panel] = []
# The subject is the model version.
model_panels: list[Panel] = []


def rendered(panels: list[Panel], request: MemberRequest, subject: Any) -> list[SafeString]:
    allowed = [panel for panel in panels if request.member.may(panel.permission)]
    return [
        render_to_string(panel.template, context, request)
        for panel in sorted(allowed, key=lambda panel: panel.position)
        if (context := panel.context(request, subject)) is not None
    ]
