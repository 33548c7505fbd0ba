"""An office with a model that reads its stories and debates its cases."""

import pytest

from aisoc.tenancy.access import Caller
from tests.helpers import laptops
from tests.helpers.debating import checked, plug_in
from tests.helpers.scripted import ScriptedModel
from triage.debates import authority
from triage.operations.audit import audit

# New to the estate, with nothing else against it, so it stays just short of the queue.
TOOL = {
    "severity": "low",
    "process": "mapper.exe",
    "parent": "explorer.exe",
    "command_line": "mapper.exe /scan",
}


def novel(name):
    """Under a rule of its own, it is reviewed."""
    return {"severity": "medium", "process": f"{name}.exe", "command_line": f"{name}.exe"}


@pytest.fixture
def office(tenant):
    laptops.settle(tenant)
    yield tenant
    assert audit(tenant).faults == []


@pytest.fixture
def model(office, settings, monkeypatch):
    """Call it with the arguments of a ScriptedModel."""

    def plug(*script, **options):
        return plug_in(settings, monkeypatch, ScriptedModel(*script or ["attack"], **options))

    return plug


def readings_checked(tenant, granted=False, gained=5, added=0, **fields):
    fit = {"weight": 1, "base": 0, "raises_above": 1, "incidents_gained": gained, "false_alarms_added": added}
    check = checked(Caller.operator(tenant), part="readings", report=fit, **fields)
    if granted:
        authority.grant(Caller.operator(tenant), check)
    return check
