from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from endostudio.platform.errors import Conflict
from endostudio.platform.forms import InvitationForm, MemberForm, TokenForm
from endostudio.platform.models import Invitation, Member
from endostudio.platform.pages import (
    ACT,
    FORM,
    MemberRequest,
    go_to,
    member_page,
    posted,
    submit,
    values_of,
)
from endostudio.platform.permissions import Permission, Role
from endostudio.platform.services import institutions
from endostudio.platform.views.joining import invitation_link


@member_page(Permission.MANAGE, FORM)
def members(request: MemberRequest) -> HttpResponse:
    form = InvitationForm(posted(request))
    context: dict[str, Any] = {"form": form}
    if key := submit(form, partial(institutions.invite, invited_by=request.member)):
        link, invited = invitation_link(request, key), form.cleaned_data["email"]
        context = {"form": InvitationForm(), "link": link, "invited": invited}
    active = Member.objects.filter(is_active=True).select_related("user").order_by("user__name")
    context |= {"members": active, "invitations": institutions.open_invitations(), "roles": Role}
    return render(request, "platform/members.html", context)


@member_page(Permission.MANAGE, ACT)
def change_member(request: MemberRequest, pk: int) -> HttpResponse:
    member = get_object_or_404(Member, pk=pk)
    if not member.is_active:
        raise Conflict(f"{member} was removed meanwhile. To bring them back, invite them again.")
    form = MemberForm(request.POST, initial={"roles": member.roles})
    roles = [] if "remove" in request.POST else values_of(form)["roles"]
    institutions.set_roles(member, roles, by=request.member)
    outcome = f"is now: {member.role_names}" if roles else "was removed. Their work stays"
    messages.success(request, f"{member} {outcome}.")
    return redirect("home") if member == request.member else go_to("members")


@member_page(Permission.MANAGE, ACT)
def withdraw_invitation(request: MemberRequest, pk: int) -> HttpResponse:
    institutions.withdraw_invitation(get_object_or_404(Invitation, pk=pk), by=request.member)
    return go_to("members")


@member_page(Permission.VIEW, FORM)
def tokens(request: MemberRequest) -> HttpResponse:
    form = TokenForm(posted(request))
    key = submit(form, partial(institutions.create_token, request.member))
    context = {"form": TokenForm() if key else form, "key": key}
    return render(request, "platform/tokens.html", context)


@member_page(Permission.VIEW, ACT)
def revoke_token(request: MemberRequest, pk: int) -> HttpResponse:
    institutions.revoke_token(get_object_or_404(request.member.tokens, pk=pk), by=request.member)
    return go_to("tokens")
