"""What else is new or alarming around the episode. It can keep an episode, but never escalates one."""

from triage.engine.executor import Mark, Probe, Result
from triage.engine.words import HOUR, MINUTE, clip, count, duration, when
from triage.evidence import burst, spread
from triage.evidence.subject import FAMILIAR_AFTER, Subject
from triage.formats.attack import TACTICS
from triage.store.history import Debut, Escalation

OUTCOMES = ("next_step", "attack_here", "attack_earlier", "attack_elsewhere", "new_here", "quiet")
CLOSE = 2 * MINUTE
AFTER_A_FLOOD = HOUR
ORDER = {tactic: place for place, tactic in enumerate(TACTICS)}
INSIDE = {tactic for tactic, place in ORDER.items() if place > ORDER["initial-access"]}


def run(subject: Subject) -> Result:
    others = subject.escalations
    # What is common on its host goes on during an attack too, and is no part of it.
    hold = (Mark.HOLD,) if subject.rare else ()
    # Further off, it is enough that the rule is known here and an everyday one elsewhere.
    distant = () if subject.everyday else hold
    if here := [found for found in others if found.host == subject.host_id]:
        nearest = min(here, key=lambda found: _gap(subject, found))
        if earlier := _step_before(subject, here):
            result = _beside(subject, earlier, "next_step", (Mark.HOLD,))
            result.text += (
                f" An intruder's next step would be {subject.tactics[0].replace('-', ' ')}, as here."
            )
            return result
        if _gap(subject, nearest) > CLOSE:
            return _beside(subject, nearest, "attack_earlier", distant)
        swollen = burst.hourly_size(subject) >= max(4, 2 * burst.busy_hour(subject.past_hours))
        return _beside(subject, nearest, "attack_here", (Mark.HOLD,) if swollen else hold)
    for found in reversed(others):
        gap = _gap(subject, found)
        if gap <= CLOSE or (found.alerts >= burst.FLOOD_ALERTS and gap <= AFTER_A_FLOOD):
            return _beside(subject, found, "attack_elsewhere", hold if gap <= CLOSE else distant)
    for debut in subject.past.debuts(subject.start - CLOSE, min(subject.start + CLOSE, subject.as_of)):
        if debut.host == subject.host_id and debut.rule != subject.rule_id and _novel(subject, debut):
            text = f"Within two minutes of it, “{clip(debut.title, 120)}” first fired on {subject.host}."
            # Hosts that are set up alike meet the same new rules together.
            shared = subject.on_endpoint and not subject.serious and spread.same_deed(subject)
            return Result("found", text, "new_here", () if shared else distant)
    text = (
        f"No escalation on {subject.host} in the 12 hours before {when(subject.as_of)}, "
        "no flood in the last hour, and no other new rule."
    )
    return Result("empty", text, "quiet")


def _step_before(subject: Subject, here: list[Escalation]) -> Escalation | None:
    """An earlier escalation on the host that this one follows in ATT&CK order."""
    tactics = subject.tactics
    if not tactics or not INSIDE.issuperset(tactics) or len(tactics) > 2 or subject.profile.failed:
        return None
    stage = min(ORDER[tactic] for tactic in tactics)
    before = (found for found in reversed(here) if found.start <= subject.start)
    return next((found for found in before if ORDER.get(found.tactic, -1) < stage), None)


def _novel(subject: Subject, debut: Debut) -> bool:
    """New on its host, and not merely what other hosts have long been doing."""
    seen = subject.past.sightings(debut.rule, 0).values()
    if subject.young:
        return min(seen) > debut.time - spread.SWEEP
    return sum(first <= debut.time - FAMILIAR_AFTER for first in seen) < 2


def _gap(subject: Subject, other: Escalation) -> float:
    return max(0, other.start - subject.end, subject.start - other.end)


def _beside(subject: Subject, other: Escalation, outcome: str, marks: tuple[Mark, ...]) -> Result:
    gap = _gap(subject, other)
    timing = (
        f"{duration(gap)} {'later' if other.start > subject.end else 'earlier'}"
        if gap
        else "at the same time"
    )
    size = f" ({count(other.alerts, 'alert')})" if other.alerts > 1 and other.end <= subject.as_of else ""
    text = f"“{clip(other.title, 120)}”{size} was escalated on {other.host_name} {timing}."
    text += (
        " This rule is rare here, so it may be part of that."
        if marks and subject.rare and outcome != "next_step"
        else ""
    )
    return Result("found", text, outcome, marks, {"episode": other.episode})


PROBE = Probe("nearby", "What else is new or escalated around it?", 2, run)
