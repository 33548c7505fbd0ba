"""The rule's spread over hosts."""

from triage.engine.executor import Mark, Probe, Result
from triage.engine.links import is_serious
from triage.engine.shapes import key
from triage.engine.words import MINUTE, count, when
from triage.evidence.subject import Subject

OUTCOMES = ("same_deed", "common", "sweep", "other_deed", "alone")
SWEEP = 5 * MINUTE


def run(subject: Subject) -> Result:
    profile = subject.profile
    peers = subject.peers(0, subject.as_of)
    if not peers:
        return Result("empty", f"No other host had raised this rule by {when(subject.as_of)}.", "alone")
    escalated = {found.host for found in subject.past.escalations.values() if found.start <= subject.as_of}
    # That something grave is done on another host says nothing of who may do it on this one.
    harmless = not is_serious("review", subject.severity, profile, subject.title)
    vouch = (Mark.BENIGN,) if harmless else ()
    if profile.shapes and not profile.more_shapes:
        # A command on many hosts at once is a roll-out; a request to many hosts at once is a sweep.
        by = subject.as_of if profile.named("process") else subject.earlier
        alike = min(len(set(subject.peers(key(shape), by)) - escalated) for shape in profile.shapes)
        if alike:
            what = "command" if profile.commands else "path or name"
            return Result(
                "found", f"The same {what} was seen on {count(alike, 'other host')}.", "same_deed", vouch
            )
    established = subject.peers(0, subject.earlier)
    if established and not profile.shapes:
        text = f"{count(len(established), 'other host')} raised this rule over an hour earlier."
        return Result("found", text, "common", vouch)
    debuts = subject.past.sightings(subject.rule_id, 0)
    if at_once := [peer for peer in peers if abs(debuts[peer] - subject.start) <= SWEEP]:
        text = f"It reached {count(len(at_once), 'other host')} for the first time within five minutes."
        return Result("found", text, "sweep")
    text = f"{count(len(peers), 'other host')} raised this rule, but only lately or for something else."
    return Result("found", text, "other_deed")


PROBE = Probe("spread", "Do other hosts do the same?", 2, run)
