import re
from typing import Any

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Change, Tenant


def tenant_named(name: str) -> Tenant:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ValueError(f"{name!r} is not a tenant's name: use up to 64 letters, digits, - and _")
    return Tenant.objects.get_or_create(name=name)[0]


def log_change(caller: Caller, action: str, target: object, **detail: Any) -> None:
    Change.objects.create(
        tenant=caller.tenant, who=caller.name, action=action, target=str(target), detail=detail
    )


def lock_knowledge(tenant: Tenant) -> None:
    """One writer of runbooks and skills at a time. `no_key` lets alerts go in meanwhile."""
    Tenant.objects.select_for_update(no_key=True).get(pk=tenant.pk)
