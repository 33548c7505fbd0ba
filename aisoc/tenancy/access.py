"""Who is calling, for which tenant, and whether they may."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404

from aisoc.tenancy.models import Member, Owned, Role, Tenant

Row = TypeVar("Row", bound=Owned)
View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Caller:
    """A signed-in member, a token or the command line, acting within one tenant."""

    tenant: Tenant
    role: Role
    name: str
    user: User | None = None

    @classmethod
    def operator(cls, tenant: Tenant) -> "Caller":
        return cls(tenant, Role.ADMIN, "command line")

    def access(self, model: type[Row], pk: int | str) -> Row:
        """Fetches a row of this tenant. Another tenant's row looks like a missing one."""
        return get_object_or_404(model, tenant=self.tenant, pk=pk)


def signed_in_caller(request: HttpRequest) -> Caller | None:
    """The member behind a session, in the tenant that they last chose with `?tenant=`."""
    if not isinstance(request.user, User):
        return None
    members = {m.tenant.name: m for m in request.user.memberships.select_related("tenant").order_by("pk")}
    if request.GET.get("tenant") in members:
        request.session["tenant"] = request.GET["tenant"]
    member: Member | None = members.get(request.session.get("tenant", "")) or next(
        iter(members.values()), None
    )
    return member and Caller(member.tenant, Role(member.role), request.user.username, request.user)


def page(role: Role) -> Callable[[View], View]:
    """Guards a view, which is then called as `view(request, caller, ...)`."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            caller = signed_in_caller(request)
            if caller is None or not caller.role.covers(role):
                raise PermissionDenied(f"This page needs the {role.value} role.")
            request.caller = caller  # type: ignore[attr-defined]  # for templates
            return view(request, caller, **arguments)

        return guarded

    return guard
