"""Walks every route as anonymous, as each role, and as a member of another tenant.

Routes are discovered. One fails here unless it is guarded by `page` or `ApiView`, or is listed in OPEN.
"""

import re
from dataclasses import dataclass
from itertools import count

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, path, resolve
from django.utils import timezone
from django.utils.regex_helper import normalize

from aisoc.tenancy.access import Caller
from aisoc.tenancy.api import ApiView
from aisoc.tenancy.middleware import POLICY
from aisoc.tenancy.models import Owned, Role
from tests.intrusion import alert, intrusion, triage

# What needs no credential, and the status of a GET.
OPEN = {
    "/": 302,
    "/sign-in/": 200,
    "/sign-in/sso/": 404,
    "/sign-in/sso/callback/": 404,
    "/sign-out/": 405,
    "/healthz": 200,
    "/metrics": 200,
    "/api/v1/schema": 200,
}
# The least that a guard may ask, stated apart from the guards. The first match holds.
FLOORS = {
    r"\w+ /account/|POST /api/v1/(alerts|events|webhook)$": Role.SENSOR,
    r"\w+ /(members|changes|mappings|rejected|destinations|mcp-servers)/": Role.ADMIN,
    r"(POST|PUT|PATCH|DELETE) /api/v1/(destinations|sources|kb/ingest|kb/documents)": Role.ADMIN,
    r"\w+ /(sources/new/|kb/documents/.*(upload|write|edit|remove|restore)/)": Role.ADMIN,
    r"\w+ /(dashboard|model|baseline)/|\w+ /api/v1/(baseline|backfill)": Role.LEAD,
    r"\w+ /(skills|estate|memory)/.*(new|edit|import|activate|retire|withdraw)/": Role.LEAD,
    r"(POST|PUT|PATCH|DELETE) /api/v1/(skills|replays|estate|memory|priors)": Role.LEAD,
    r"": Role.ANALYST,
}
IDS = ("pk", "id")
MISSING = 987654321
ARGUMENTS = {"number": 1, "ending": "json", "kind": "assets"}
THEIRS = "zq-private"
_serial = count(1)


@dataclass
class Route:
    pattern: str
    arguments: list[str]
    view: object

    def url(self, pk=MISSING):
        known = ARGUMENTS | dict.fromkeys(IDS, pk)
        assert set(self.arguments) <= set(known), f"{self.pattern}: add its arguments to ARGUMENTS"
        return self.pattern % known

    @property
    def is_api(self):
        return issubclass(getattr(self.view, "cls", object), ApiView)

    def rules(self):
        """The role that each method needs."""
        if self.is_api:
            view = self.view.cls
            methods = [name.upper() for name in view.http_method_names if hasattr(view, name)]
            return {method: view.roles.get(method, view.role) for method in methods if method != "HEAD"}
        assert hasattr(self.view, "role"), f"{self.pattern} has no guard, and is not listed as open"
        return dict.fromkeys(("GET", "POST"), self.view.role)


def discover(patterns, prefix="/", inherited=()):
    for entry in patterns:
        text, arguments = normalize(entry.pattern.regex.pattern)[0]
        if hasattr(entry, "url_patterns"):
            yield from discover(entry.url_patterns, prefix + text, (*inherited, *arguments))
        else:
            yield Route(prefix + text, [*inherited, *arguments], entry.callback)


@pytest.fixture
def routes(offline):
    found = list(discover(get_resolver().url_patterns))
    assert len(found) > 100 and set(OPEN) <= {route.pattern for route in found}
    return [route for route in found if route.pattern not in OPEN]


def ask(client, method, url):
    """Undoes whatever the request did."""
    with transaction.atomic():
        answer = client.generic(method, url)
        answer.body = b"".join(answer).decode(errors="replace")
        transaction.set_rollback(True)
    assert answer["Content-Security-Policy"] == POLICY, url
    return answer


def test_a_route_without_a_guard_is_not_accepted():
    [route] = discover([path("new/", lambda request: None)])
    with pytest.raises(AssertionError, match="no guard"):
        route.rules()


def test_each_role_gets_as_far_as_its_rule_says(routes, client_as, api_as):
    pages, tokens = ({role: make(role) for role in Role} for make in (client_as, api_as))
    forged = client_as("admin")
    forged.handler.enforce_csrf_checks = True
    anonymous, wrong = Client(), []
    for route in routes:
        url = route.url()
        assert resolve(url).func is route.view, f"{url} is hidden by another route"
        # Each kind of credential opens only its own kind of route, so the API needs no CSRF token.
        strangers = (anonymous, pages[Role.ADMIN] if route.is_api else tokens[Role.ADMIN])
        for method, needed in route.rules().items():
            floor = next(role for where, role in FLOORS.items() if re.match(where, f"{method} {url}"))
            if method != "OPTIONS" and not needed.covers(floor):
                wrong.append(f"{method} {url} asks for {needed}, not {floor}")
            # `require_POST` and its like may answer before the guard does, and then the view never runs.
            for stranger in strangers:
                answer = ask(stranger, method, url)
                sent_away = answer.get("Location", "").startswith("/sign-in/") or answer.status_code == 405
                if not (answer.status_code == 401 if route.is_api else sent_away):
                    wrong.append(f"{method} {url} gives a stranger {answer.status_code}")
            if answer.status_code == 405 or method == "OPTIONS":
                continue
            for role in Role:
                answer = ask((tokens if route.is_api else pages)[role], method, url)
                asked = re.search(r"needs the (\w+) role", answer.body) if answer.status_code == 403 else None
                stopped = bool(asked) and not role.covers(Role(asked[1]))  # a view may ask for more itself
                if not (stopped or (role.covers(needed) and answer.status_code not in (401, 403, 500))):
                    wrong.append(f"{method} {url} gives {role} {answer.status_code}")
        if not route.is_api and "AISOC_HTTPS" not in ask(forged, "POST", url).body:
            wrong.append(f"POST {url} is taken without a CSRF token")
    assert wrong == []


def test_another_tenant_sees_and_changes_nothing(
    routes, client_as, api_as, tenant, other_tenant, monkeypatch
):
    intrusion(tenant, THEIRS)
    triage(tenant, alert(THEIRS, THEIRS))
    for model in apps.get_models():
        if issubclass(model, Owned):
            row_of(model, tenant)
    triage(other_tenant, alert("Their own", "web-01"))  # or pages would stop at saying that they are empty
    assert THEIRS in ask(client_as("analyst"), "GET", "/episodes/").body
    page, token = client_as("admin", other_tenant), api_as("admin", other_tenant)
    fetched, access = [], Caller.access
    monkeypatch.setattr(Caller, "access", lambda *given: fetched.append(given[1]) or access(*given))
    wrong = []
    for route in routes:
        outsider = token if route.is_api else page
        for method in route.rules().keys() - {"OPTIONS"}:
            fetched.clear()
            answer = ask(outsider, method, f"{route.url()}?tenant={tenant.name}")
            if answer.status_code != 405 and not set(IDS).isdisjoint(route.arguments):
                if not fetched:
                    wrong.append(f"{method} {route.pattern} does not fetch its row with caller.access")
                    continue
                answer = ask(outsider, method, route.url(row_of(fetched[0], tenant).pk))
                if answer.status_code != 404:
                    wrong.append(f"{method} {route.pattern} gives an outsider {answer.status_code}")
            if THEIRS in answer.body:
                wrong.append(f"{method} {route.pattern} shows another tenant's data")
    for url, status in OPEN.items():
        answer = ask(Client(), "GET", url)
        assert (answer.status_code, THEIRS in answer.body) == (status, False), url
    assert wrong == []


def row_of(model, tenant):
    """One of the tenant's rows of any model, made up if there is none. Its text is marked."""
    owned = {"tenant": tenant} if hasattr(model, "tenant") else {}
    if owned and (row := model._base_manager.filter(**owned).first()):
        return row
    values = {}
    for field in model._meta.concrete_fields:
        kind = field.get_internal_type()
        if field.primary_key or field.null or field.has_default() or field.name in owned:
            continue
        if field.is_relation:
            values[field.name] = row_of(field.related_model, tenant)
        elif field.choices:
            values[field.name] = field.choices[0][0]
        elif kind in ("CharField", "TextField", "SlugField"):
            values[field.name] = f"{THEIRS}{next(_serial)}"[: field.max_length]
        else:
            now = timezone.now()
            values[field.name] = {"DateTimeField": now, "DateField": now, "BinaryField": b""}.get(kind, 1)
    return model._base_manager.create(**owned, **values)
