"""What the organisation knows, written into the ledger before the probes run.

It may import `learning`, `estate`, `debates` and the foundations.

A source is called once for a batch, with the tenant and the knowledge clock. It returns a function
that appends `context` entries for one episode, or None if it has nothing to say. An entry may carry
`marks` for the gate, and `requires`, the names of probes that must run before a dismissal.
"""

from collections.abc import Callable, Mapping
from datetime import datetime

from django.db.models import Model

from aisoc.tenancy.models import Tenant
from kb.models import Statement
from kb.models.runbooks import Version
from kb.models.skills import SkillVersion
from triage.evidence.subject import Adviser
from triage.investigation.context import (
    accounts,
    estate,
    memory,
    pause,
    posture,
    priors,
    recurrence,
    runbooks,
    skills,
)
from triage.models import Feedback
from triage.models.authority import Switch
from triage.models.estate import ListedAccount
from triage.store import sql

SOURCES: dict[str, Callable[[Tenant, datetime], Adviser | None]] = {
    "pause": pause.source,
    "estate": estate.source,
    "accounts": accounts.source,
    "posture": posture.source,
    "memory": memory.source,
    "recurrence": recurrence.source,
    "priors": priors.source,
    "skills": skills.source,
    "runbooks": runbooks.source,
}

# A source is not called for a tenant with no row in its table, since most tenants use only some.
TABLES: dict[str, type[Model]] = {
    "pause": Switch,
    "accounts": ListedAccount,
    "memory": Statement,
    "priors": Feedback,
    "skills": SkillVersion,
    "runbooks": Version,
}
# The roles whose entries follow from the alerts, and from nothing that people say but `estate.edition`.
FROM_ALERTS = ("episode", "exposure", "posture")


def by_name(tenant: Tenant, knowledge_as_of: datetime) -> dict[str, Adviser]:
    used = sql.in_use(tenant.pk, list(TABLES.values()))
    asked = (name for name in SOURCES if name not in TABLES or TABLES[name] in used)
    return {name: adviser for name in asked if (adviser := SOURCES[name](tenant, knowledge_as_of))}


def advisers(tenant: Tenant, knowledge_as_of: datetime) -> list[Adviser]:
    return list(by_name(tenant, knowledge_as_of).values())


def knowledge(tenant: Tenant, knowledge_as_of: datetime, given: Mapping[str, Adviser]) -> list[Adviser]:
    """Of what `by_name` gave, all that writes in another role. They are few, and read little history."""
    rest = {**given, "estate": estate.records(tenant, knowledge_as_of), "posture": None, "recurrence": None}
    return [adviser for adviser in rest.values() if adviser]
