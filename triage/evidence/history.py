"""The subject's own habit with this rule."""

from triage.engine import policy
from triage.engine.executor import Probe, Result
from triage.engine.policy import VARIED_HOURS, Mark, Means
from triage.engine.words import DAY, HOUR, clip, count, duration, when
from triage.evidence.subject import Subject

OUTCOMES = ("regular", "rare", "constant", "new_actor", "new_shape", "new_here", "new", "no_history")


def run(subject: Subject) -> Result:
    result = _standing(subject)
    if (since := held_since(subject)) is None:
        return result
    if since < subject.start:
        result.text = (
            f"The same activity was escalated on {when(since)}, and no analyst has cleared it. " + result.text
        )
        result.status, result.marks = "found", Means.ESCALATED_BEFORE
    else:  # a flood that goes on as a trickle no longer looks like one
        result.text += " This episode was escalated earlier, and no analyst has cleared it."
        result.marks = (*Means.ESCALATED_BEFORE, *(mark for mark in result.marks if mark == Mark.UNUSUAL))
    return result


def held_since(subject: Subject) -> float | None:
    """When the same was escalated, if no analyst has cleared it."""
    stored, in_batch = subject.held_since, subject.past.held.get(subject.signature_id)
    if stored is None and in_batch is None:
        return None
    since = min(hold for hold in (stored, in_batch) if hold is not None)
    return None if since > subject.end or _other_commands(subject) else since


def _other_commands(subject: Subject) -> bool:
    """A broad rule goes on reporting a host's daily work after it has once reported an intruder."""
    if not subject.profile.commands or subject.profile.more_shapes:
        return False
    escalated = subject.past.escalated_shapes[subject.signature_id]
    return bool(escalated) and escalated.isdisjoint(subject.profile.shapes)


def familiar(subject: Subject) -> bool:
    """Whether this host has seen the same thing before."""
    return (
        subject.rule_first_seen <= subject.earlier and not _new_behaviour(subject) and not _new_actor(subject)
    )


def _standing(subject: Subject) -> Result:
    host, hours = subject.host, len(subject.past_hours)
    last_day = subject.past.hourly(subject.rule_id, subject.host_id, subject.end - DAY, subject.end)
    busy = len(last_day) >= policy.RESTLESS_HOURS and sum(n >= policy.RESTLESS_ALERTS for n in last_day)
    if busy >= policy.RESTLESS_HOURS:
        text = (
            f"It never rests: ten or more alerts in {busy} of the last 24 hours on {host}. "
            "People keep hours; a tunnel or a beacon does not."
        )
        return Result("found", text, "constant", Means.NEVER_RESTS)
    if subject.rule_first_seen > subject.earlier:
        return _unseen(subject)
    age = duration(subject.start - subject.rule_first_seen)
    seen = f"fired on {host} in {count(max(hours, 1), 'earlier hour')}, the first {age} before"
    if _new_behaviour(subject):
        example = clip(subject.profile.shapes[subject.new_shapes[0]], 160) if subject.new_shapes else "…"
        return Result("found", f"The rule {seen}, but never for “{example}”.", "new_shape", Means.ODD)
    if _new_actor(subject):
        return Result("found", f"The rule {seen}, but never by {subject.actor}.", "new_actor", Means.ODD)
    same = " with the same command" if subject.profile.commands else ""
    if subject.rare:
        return Result("found", f"Seen before{same}, though seldom: the rule {seen}.", "rare", Means.HABIT)
    return Result("found", f"Routine{same}: the rule {seen}.", "regular", Means.HABIT)


def _unseen(subject: Subject) -> Result:
    watched = subject.start - subject.past.began
    if subject.young and not subject.peers(0, subject.earlier):
        span = f"only {duration(watched)} of" if watched >= 1 else "no"
        text = f"Not seen before on {subject.host} or elsewhere, but there is {span} history to look in."
        return Result("empty", text, "no_history")
    fresh = "Never seen" if subject.rule_first_seen >= subject.start else "Until this hour, never seen"
    if subject.peers(0, subject.earlier):
        return Result(
            "found", f"{fresh} on {subject.host} in {duration(watched)}; known elsewhere.", "new_here"
        )
    text = f"{fresh} on {subject.host} or any other host in {duration(watched)}."
    return Result("empty", text, "new", Means.ODD)


def _new_behaviour(subject: Subject) -> bool:
    if not (subject.new_shapes or subject.profile.more_shapes):
        return False
    if subject.profile.commands:
        return True
    # Where a rule's paths or names differ from day to day, one more tells nothing.
    first_times = subject.past.shapes_first_seen(subject.rule_id, subject.host_id)
    varied = len({first // HOUR for first in first_times if first <= subject.earlier})
    if subject.on_endpoint or subject.serious:
        return varied < VARIED_HOURS
    return varied < VARIED_HOURS and len(subject.past_hours) >= VARIED_HOURS * varied


def _new_actor(subject: Subject) -> bool:
    return subject.profile.commands and subject.signature_first_seen > subject.earlier


PROBE = Probe("history", "Has this host or account done it before?", 1, run)
