"""Accounts and their roles. Passwords are generated, so there is never a default one."""

import secrets

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Member, Role
from aisoc.tenancy.services import log_change


@transaction.atomic
def add_member(caller: Caller, name: str, role: Role) -> str | None:
    """Gives a user a role in the caller's tenant. Returns the password if the user is new."""
    name = User.normalize_username(name)
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise ValueError(f"{name!r} is not a user's name: use up to 150 letters, digits and @.+-_") from error
    user, new = User.objects.get_or_create(username=name)
    Member.objects.update_or_create(tenant=caller.tenant, user=user, defaults={"role": role})
    log_change(caller, "member.set", name, role=role)
    return _new_password(user) if new else None


@transaction.atomic
def reset_password(caller: Caller, user: User) -> str:
    """Also ends the user's sessions, which are tied to the old password."""
    log_change(caller, "user.reset_password", user.username)
    return _new_password(user)


def _new_password(user: User) -> str:
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    user.set_password(password)
    user.save(update_fields=["password"])
    return password
