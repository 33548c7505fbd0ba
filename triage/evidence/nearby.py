"""What was escalated around the episode. It only informs: the story decides what belongs together."""

from triage.engine.executor import Probe, Result
from triage.engine.policy import AFTER_A_FLOOD, AT_ONCE
from triage.engine.words import clip, count, duration, when
from triage.evidence.escalations import FLOODS
from triage.evidence.subject import Subject
from triage.store.history import Escalated

OUTCOMES = ("attack_here", "attack_earlier", "attack_elsewhere", "new_here", "quiet")


def run(subject: Subject) -> Result:
    if here := list(subject.escalated(("host", subject.host_id))):
        nearest = min(reversed(here), key=lambda found: _gap(subject, found))
        return _beside(
            subject, nearest, "attack_earlier" if _gap(subject, nearest) > AT_ONCE else "attack_here"
        )
    if flood := flood_before(subject):
        return _beside(subject, flood, "attack_elsewhere")
    since, until = subject.start - AT_ONCE, min(subject.start + AT_ONCE, subject.as_of)
    for first in subject.past.first_alerts_on[subject.host_id]:
        if since <= first.time <= until and first.rule != subject.rule_id:
            text = f"Within two minutes of it, “{clip(first.title, 120)}” first fired on {subject.host}."
            return Result("found", text, "new_here")
    text = (
        f"No direct evidence on {subject.host} in the 12 hours before {when(subject.as_of)}, "
        "no flood in the last hour, and no other new rule."
    )
    return Result("empty", text, "quiet")


def flood_before(subject: Subject) -> Escalated | None:
    return next((found for found in subject.escalated(FLOODS) if _gap(subject, found) <= AFTER_A_FLOOD), None)


def _gap(subject: Subject, other: Escalated) -> float:
    return max(0, other.start - subject.end, subject.start - other.end)


def _beside(subject: Subject, other: Escalated, outcome: str) -> Result:
    gap = _gap(subject, other)
    timing = (
        f"{duration(gap)} {'later' if other.start > subject.end else 'earlier'}"
        if gap
        else "at the same time"
    )
    size = f" ({count(other.alerts, 'alert')})" if other.alerts > 1 and other.end <= subject.as_of else ""
    text = f"“{clip(other.title, 120)}”{size} was escalated on {other.host_name} {timing}."
    return Result("found", text, outcome, facts={"episode": other.episode})


PROBE = Probe("nearby", "What else is new or escalated around it?", 2, run)
