"""This signature's history on the host and in the estate."""

from triage.engine.executor import Mark, Probe, Result
from triage.engine.words import DAY, HOUR, clip, count, duration, when
from triage.evidence.subject import Subject

OUTCOMES = ("regular", "rare", "constant", "new_actor", "new_shape", "new_here", "new", "no_history")
VARIED_HOURS = 5


def run(subject: Subject) -> Result:
    result = _standing(subject)
    if subject.held_since is not None and subject.held_since < subject.start:
        result.text = (
            f"The same activity was escalated on {when(subject.held_since)}, and no analyst has cleared it. "
            + result.text
        )
        result.status, result.marks = "found", (Mark.HOLD,)
    elif subject.held_since is not None and subject.held_since <= subject.end:
        # A flood that goes on as a trickle no longer looks like one.
        result.text += " This episode was escalated earlier, and no analyst has cleared it."
        result.marks = (Mark.HOLD, *(mark for mark in result.marks if mark == Mark.UNUSUAL))
    return result


def familiar(subject: Subject) -> bool:
    """Whether this host has seen the same thing before."""
    return subject.rule_debut <= subject.earlier and not _new_deed(subject) and not _new_actor(subject)


def _standing(subject: Subject) -> Result:
    host, hours = subject.host, len(subject.past_hours)
    last_day = subject.past.hourly(subject.rule_id, subject.host_id, subject.end - DAY, subject.end)
    if (busy := sum(alerts >= 10 for alerts in last_day)) >= 22 and not subject.profile.copy_of:
        text = (
            f"It never rests: ten or more alerts in {busy} of the last 24 hours on {host}. "
            "People keep hours; a tunnel or a beacon does not."
        )
        return Result("found", text, "constant", (Mark.HOLD,))
    if subject.rule_debut > subject.earlier:
        return _unseen(subject)
    age = duration(subject.start - subject.rule_debut)
    seen = f"fired on {host} in {count(max(hours, 1), 'earlier hour')}, the first {age} before"
    if _new_deed(subject):
        example = clip(subject.profile.shapes[subject.new_shapes[0]], 160) if subject.new_shapes else "…"
        return Result("found", f"The rule {seen}, but never for “{example}”.", "new_shape", (Mark.UNUSUAL,))
    if _new_actor(subject):
        return Result(
            "found", f"The rule {seen}, but never by {subject.actor}.", "new_actor", (Mark.UNUSUAL,)
        )
    same = " with the same command" if subject.profile.commands else ""
    if subject.rare:
        return Result("found", f"Seen before{same}, though seldom: the rule {seen}.", "rare", (Mark.BENIGN,))
    return Result("found", f"Routine{same}: the rule {seen}.", "regular", (Mark.BENIGN,))


def _unseen(subject: Subject) -> Result:
    watched = subject.start - subject.past.began
    if subject.young and not subject.peers(0, subject.earlier):
        span = f"only {duration(watched)} of" if watched >= 1 else "no"
        text = f"Not seen before on {subject.host} or elsewhere, but there is {span} history to look in."
        return Result("empty", text, "no_history")
    fresh = "Never seen" if subject.rule_debut >= subject.start else "Until this hour, never seen"
    if peers := subject.peers(0, subject.earlier):
        text = (
            f"{fresh} on {subject.host} in {duration(watched)}; known on {count(len(peers), 'other host')}."
        )
        return Result("found", text, "new_here", (Mark.UNUSUAL,))
    text = f"{fresh} on {subject.host} or any other host in {duration(watched)}."
    return Result("empty", text, "new", (Mark.UNUSUAL,))


def _new_deed(subject: Subject) -> bool:
    if not (subject.new_shapes or subject.profile.more_shapes):
        return False
    if subject.profile.commands:
        return True
    # Where a rule's paths or names differ from day to day, one more tells nothing.
    debuts = subject.past.shape_debuts(subject.rule_id, subject.host_id)
    varied = len({debut // HOUR for debut in debuts if debut <= subject.earlier})
    if subject.on_endpoint or subject.serious:
        return varied < VARIED_HOURS
    return varied < VARIED_HOURS and len(subject.past_hours) >= VARIED_HOURS * varied


def _new_actor(subject: Subject) -> bool:
    return subject.profile.commands and subject.signature_debut > subject.earlier


PROBE = Probe("history", "Has this happened before, on this host or elsewhere?", 1, run)
