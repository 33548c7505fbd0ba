"""Every probe. A new one is a file and a line here."""

from collections.abc import Callable, Iterable

from triage.engine.executor import Executor, Probe
from triage.engine.ledger import Ledger
from triage.evidence import (
    actor,
    alert_events,
    burst,
    events,
    guessing,
    history,
    lookup,
    nearby,
    origin,
    payload,
    spread,
)
from triage.evidence.indexer import probes as indexer
from triage.evidence.outside import probes as mcp
from triage.evidence.subject import Subject, subjects
from triage.models import Episode

# The tables count these probes' outcomes.
COUNTED = (payload, history, burst, nearby, spread, actor)
OUTCOMES: dict[str, list[str]] = {module.PROBE.name: list(module.OUTCOMES) for module in COUNTED}
PROBES: dict[str, Probe] = {
    probe.name: probe
    for probe in (
        *(module.PROBE for module in COUNTED),
        origin.ORIGIN,
        origin.SESSION,
        events.SEARCH,
        lookup.SEARCH,
        lookup.SUMMARY,
        lookup.PATTERNS,
    )
}
ALWAYS = ("payload", "history", "burst", "spread")  # no dismissal of a deed goes without them

# Each gives a tenant's own probes from its id. They reach other machines when they are run, so a
# counted batch, which is one transaction, never has them.
PROVIDERS: list[Callable[[int], Iterable[Probe]]] = [
    indexer.probes_of,
    mcp.probes_of,
]


def required(subject: Subject) -> list[str]:
    """The probes without which the gate will not dismiss this episode."""
    if subject.profile.posture:
        return ["payload"]
    names = list(ALWAYS)
    if subject.amid_escalations:
        names.append("nearby")
    if actor.escalation_by(subject) or any(guessing.of(subject)[1:]):
        names.append("actor")
    if alert_events.may_have_events(subject):
        names.append("origin")
    return names


def probes_of(tenant_id: int) -> dict[str, Probe]:
    """For a debate or an analyst, outside the batch's transaction."""
    outside = (probe for provider in PROVIDERS for probe in provider(tenant_id))
    return PROBES | {probe.name: probe for probe in outside if probe.name not in PROBES}


def executor_for(episode: Episode, as_of: float, ledger: Ledger) -> Executor:
    return Executor(probes_of(episode.tenant_id), subjects(episode.tenant_id, [episode.pk], as_of)[0], ledger)
