"""Sign-in links, invitations, roles and API tokens."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Benchmark, Membership, Role, Tool
from evaluations.models.accounts import ApiToken, Invitation, SignInLink

TOKEN_PREFIX = "goldrun_"
SIGN_IN_LINK_LIFE = timedelta(days=1)
INVITATION_LIFE = timedelta(days=7)
USE_NOTED_EVERY = timedelta(hours=1)


def _digest(secret: str) -> str:
    # The secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def sign_in_path(user: User) -> str:
    """The path of a link that signs this user in once, within a day."""
    secret = secrets.token_urlsafe(32)
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    SignInLink.objects.create(
        user=user, digest=_digest(secret), expires_at=timezone.now() + SIGN_IN_LINK_LIFE
    )
    return reverse("sign_in_link", args=[secret])


def use_sign_in_link(secret: str) -> User | None:
    live = SignInLink.objects.filter(digest=_digest(secret), expires_at__gt=timezone.now())
    link = live.filter(user__is_active=True).select_related("user").first()
    # Of two requests at once, only one deletes the row.
    return link.user if link and live.delete()[0] else None


def forget_expired() -> None:
    """Django keeps a session's row after its end."""
    SessionStore.clear_expired()


def create_token(user: User, *, tool: Tool | None = None, name: str = "") -> str:
    secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(user=user, tool=tool, name=name, prefix=secret[:12], digest=_digest(secret))
    return secret


def find_token(secret: str) -> ApiToken | None:
    """The token with this secret, if it is not revoked and its user is active."""
    tokens = ApiToken.objects.filter(digest=_digest(secret), user__is_active=True)
    token = tokens.select_related("user", "tool").first()
    if token and (token.used_at is None or timezone.now() - token.used_at > USE_NOTED_EVERY):
        ApiToken.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return token


def invite(benchmark: Benchmark, role: Role, *, by: User, note: str = "") -> str:
    """The path of a link that gives one person the role, within a week."""
    secret = secrets.token_urlsafe(32)
    Invitation.objects.create(
        benchmark=benchmark,
        role=role,
        note=note,
        digest=_digest(secret),
        created_by=by,
        expires_at=timezone.now() + INVITATION_LIFE,
    )
    return reverse("invitation", args=[secret])


def find_invitation(secret: str) -> Invitation | None:
    live = Invitation.objects.filter(expires_at__gt=timezone.now(), created_by__is_active=True)
    return live.filter(digest=_digest(secret)).select_related("benchmark", "created_by").first()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Use up the invitation, saving the user if they are new. It never lowers a role."""
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise InputError("This invitation has been used. Ask a maintainer for a new one.")
    if user.pk is None:
        user.save()
    membership, _ = Membership.objects.get_or_create(
        benchmark=invitation.benchmark, user=user, defaults={"role": invitation.role}
    )
    Membership.objects.filter(pk=membership.pk, role__lt=invitation.role).update(role=invitation.role)


@transaction.atomic
def set_role(benchmark: Benchmark, user: User, role: Role | None) -> None:
    """Change a member's role, or remove them with None. A former maintainer's invitations lapse."""
    members = Membership.objects.filter(benchmark=benchmark)
    if role != Role.MAINTAINER:
        maintainers = members.select_for_update().filter(role=Role.MAINTAINER)
        if [member.user_id for member in maintainers] == [user.pk] and not user.is_superuser:
            raise InputError(f"{user} is the only maintainer. Make someone else a maintainer first.")
        benchmark.invitations.filter(created_by=user).delete()
    if role is None:
        members.filter(user=user).delete()
    else:
        Membership.objects.update_or_create(benchmark=benchmark, user=user, defaults={"role": role})
