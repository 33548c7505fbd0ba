"""Who is calling, for which tenant, and whether they may."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponseBase
from django.middleware.csrf import rotate_token
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from aisoc.tenancy import throttle
from aisoc.tenancy.middleware import refusal
from aisoc.tenancy.models import Member, Owned, Preference, Role, Tenant

Row = TypeVar("Row", bound=Owned)
View = Callable[..., HttpResponseBase]


@dataclass(frozen=True)
class Caller:
    """A signed-in member, a token or the command line, acting within one tenant."""

    tenant: Tenant
    role: Role
    name: str
    user: User | None = None
    token_id: int | None = None
    # For pages only.
    other_tenants: tuple[str, ...] = ()
    time_zone: str = "UTC"
    theme: str = ""

    @classmethod
    def operator(cls, tenant: Tenant) -> "Caller":
        return cls(tenant, Role.ADMIN, "command line")

    @property
    def is_lead(self) -> bool:
        return self.role.covers(Role.LEAD)

    @property
    def is_admin(self) -> bool:
        return self.role.covers(Role.ADMIN)

    def require(self, role: Role) -> None:
        if not self.role.covers(role):
            raise PermissionDenied(f"This needs the {role.value} role.")

    def access(self, model: type[Row], pk: int | str) -> Row:
        """Fetches a row of this tenant. Another tenant's row looks like a missing one."""
        if not re.fullmatch(r"[0-9]{1,18}", str(pk)):
            raise Http404(f"No {model._meta.object_name} has that id.")
        return get_object_or_404(model, tenant=self.tenant, pk=pk)


def signed_in_caller(request: HttpRequest) -> Caller | None:
    """The member behind a session, in the tenant that they last chose with `?tenant=`."""
    if not isinstance(request.user, User):
        return None
    memberships = Member.objects.filter(user=request.user).select_related("tenant", "user__preference")
    members = {member.tenant.name: member for member in memberships.order_by("pk")}
    if not members:
        return None
    member = members.get(request.session.get("tenant", "")) or next(iter(members.values()))
    chosen = members.get(request.GET.get("tenant", ""), member)
    if chosen != member:
        member, request.session["tenant"] = chosen, chosen.tenant.name
        rotate_token(request)  # or a form still open in another tab would act on this tenant
    preference = getattr(member.user, "preference", None) or Preference()
    return Caller(
        member.tenant,
        Role(member.role),
        request.user.username,
        request.user,
        other_tenants=tuple(sorted(members.keys() - {member.tenant.name})),
        time_zone=preference.time_zone,
        theme=preference.theme,
    )


def page(role: Role) -> Callable[[View], View]:
    """Guards a view, which is then called as `view(request, caller, ...)`."""

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                if "HX-Request" in request.headers:  # or the sign-in form would land inside the page
                    return HttpResponseClientRefresh()
                return redirect_to_login(request.get_full_path())
            caller = signed_in_caller(request)
            if caller is None:
                raise PermissionDenied("Your account belongs to no tenant.")
            request.caller = caller  # type: ignore[attr-defined]  # for templates
            if wait := throttle.rate.wait(caller.tenant.pk, caller.name):
                return refusal(request, 429, throttle.too_fast(), wait)
            caller.require(role)
            with timezone.override(caller.time_zone):
                return view(request, caller, **arguments)

        guarded.role = role  # type: ignore[attr-defined]  # for the navigation
        return guarded

    return guard
