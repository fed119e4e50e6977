"""Onboarding, invitations and membership."""

from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from endostudio.platform import keys
from endostudio.platform.models import ApiToken, Institution, Invitation, Member, User
from endostudio.platform.permissions import Role
from endostudio.platform.services import audit
from endostudio.platform.tenancy import scope
from endostudio.vision.errors import BadInput

INVITATION_LIFETIME = timedelta(days=7)
TOKEN_LIFETIME = timedelta(days=365)


def institutions_of(user: User) -> QuerySet[Institution]:
    return Institution.objects.filter(member__user=user, member__is_active=True)


@transaction.atomic
def onboard(name: str, admin_email: str) -> tuple[Institution, str]:
    """A new institution, and the key of its first admin's invitation."""
    if Institution.objects.filter(name__iexact=name).exists():
        raise BadInput("An institution with this name exists already.")
    slug = slugify(name)[:40].strip("-") or "institution"
    if Institution.objects.filter(slug=slug).exists():
        slug += f"-{keys.new_key()[:6]}"
    institution = Institution.objects.create(name=name, slug=slug)
    return institution, invite_first_admin(institution, admin_email)


@transaction.atomic
def invite_first_admin(institution: Institution, email: str) -> str:
    """Only while nobody has joined: after that the system administrator has no way in."""
    with scope(institution):
        if Member.objects.exists():
            raise BadInput("This institution has its own admin, who invites its members.")
        Invitation.objects.all().delete()
        return invite(email, [Role.ADMIN], invited_by=None)


@transaction.atomic
def invite(email: str, roles: Sequence[str], invited_by: Member | None) -> str:
    email = email.lower()
    if Member.objects.filter(user__email=email, is_active=True).exists():
        raise BadInput("This person is a member already.")
    Invitation.objects.filter(email=email).delete()
    key = keys.new_key()
    Invitation.objects.create(
        email=email,
        roles=list(roles),
        invited_by=invited_by,
        key_digest=keys.digest(key),
        expires_at=timezone.now() + INVITATION_LIFETIME,
    )
    return key


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now())


@transaction.atomic
def accept(invitation: Invitation, user: User) -> Member:
    if user.email != invitation.email:
        raise BadInput("This invitation is for another email address.")
    used, _ = open_invitations().filter(pk=invitation.pk).delete()
    if not used:
        raise BadInput("This invitation was used already, or has expired.")
    member, _ = Member.objects.update_or_create(
        user=user, defaults={"roles": invitation.roles, "is_active": True}
    )
    audit.record(member, "member.joined", member.pk)
    return member


@transaction.atomic
def set_roles(member: Member, roles: Sequence[str], by: Member) -> None:
    """With no roles, the member is removed. Their work stays."""
    member.roles, member.is_active = list(roles), bool(roles)
    member.save()
    if not any(Role.ADMIN in other.roles for other in Member.objects.filter(is_active=True)):
        raise BadInput("The institution needs at least one admin.")
    if Role.ADMIN not in roles:
        # They have seen these links, and could come back in through one.
        Invitation.objects.filter(invited_by=member).delete()
    if not roles:
        member.tokens.all().delete()
    audit.record(by, "member.roles-changed", member.pk)


def create_token(member: Member, name: str) -> str:
    key = keys.new_key()
    ApiToken.objects.create(
        member=member,
        name=name,
        key_digest=keys.digest(key),
        expires_at=timezone.now() + TOKEN_LIFETIME,
    )
    return key
