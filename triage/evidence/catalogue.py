"""Every probe. A new one is a file and a line here."""

from triage.engine.executor import Executor, Probe
from triage.engine.ledger import Ledger
from triage.evidence import actor, behind, burst, events, history, lookup, nearby, origin, payload, spread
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


def required(subject: Subject) -> list[str]:
    """The probes without which the gate will not dismiss this episode."""
    names = ["payload", "history", "burst", "nearby"]
    if not history.familiar(subject):
        names.append("spread")
    if actor.escalation_by(subject):
        names.append("actor")
    if behind.may_have_events(subject):
        names.append("origin")
    return names


def executor_for(episode: Episode, as_of: float, ledger: Ledger) -> Executor:
    """For a debate or an analyst, outside the batch's transaction."""
    return Executor(PROBES, subjects(episode.tenant_id, [episode.pk], as_of)[0], ledger)
