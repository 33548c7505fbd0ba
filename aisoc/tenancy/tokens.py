"""API tokens: shown once, stored as a hash, revocable."""

import secrets
from hashlib import sha256

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Token
from aisoc.tenancy.services import log_change


def _digest(secret: str) -> str:
    # 256 random bits need no slow hash.
    return sha256(secret.encode()).hexdigest()


@transaction.atomic
def create_token(caller: Caller, role: Role, name: str = "") -> tuple[Token, str]:
    """Returns the row and the secret, which cannot be had again."""
    secret = f"aisoc_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(tenant=caller.tenant, name=name or role, role=role, digest=_digest(secret))
    log_change(caller, "token.create", f"token {token.pk}", name=token.name, role=role)
    return token, secret


@transaction.atomic
def revoke_token(caller: Caller, token: Token) -> None:
    if Token.objects.filter(tenant=caller.tenant, pk=token.pk, revoked_at=None).update(
        revoked_at=timezone.now()
    ):
        log_change(caller, "token.revoke", f"token {token.pk}", name=token.name)


def caller_with(secret: str) -> Caller:
    live = Token.objects.filter(digest=_digest(secret.strip()), revoked_at=None)
    token = live.select_related("tenant").first()
    if token is None:
        raise AuthenticationFailed("The token is unknown or was revoked.")
    return Caller(token.tenant, Role(token.role), f"token {token.pk} ({token.name})", token_id=token.pk)


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Caller] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        return AnonymousUser(), caller_with(secret)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
