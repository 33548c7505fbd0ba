"""The rule's spread over hosts."""

from triage.engine.executor import Mark, Probe, Result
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
    # That something grave is done on another host says nothing of who may do it on this one.
    vouch = () if subject.serious else (Mark.BENIGN,)
    if alike := same_deed(subject):
        what = "command" if profile.commands else "path or name"
        return Result(
            "found", f"The same {what} was seen on {count(alike, 'other host')}.", "same_deed", vouch
        )
    debuts = subject.past.sightings(subject.rule_id, 0)
    if not (subject.on_endpoint and profile.shapes):
        if established := subject.peers(0, subject.earlier):
            text = f"{count(len(established), 'other host')} raised this rule over an hour earlier."
            return Result("found", text, "common", vouch)
        # On the first day, hosts that come to a minor rule one by one are an estate waking up.
        before = set(subject.peers(0, subject.rule_debut - SWEEP)) - _escalated(subject)
        if before and subject.young and subject.severity in ("info", "low"):
            text = f"{count(len(before), 'other host')} raised this minor rule earlier, each in its own time."
            return Result("found", text, "common", vouch)
    if at_once := [peer for peer in peers if abs(debuts[peer] - subject.start) <= SWEEP]:
        text = f"It reached {count(len(at_once), 'other host')} for the first time within five minutes."
        return Result("found", text, "sweep")
    text = f"{count(len(peers), 'other host')} raised this rule, but only lately or for something else."
    return Result("found", text, "other_deed")


def same_deed(subject: Subject) -> int:
    """On how many other hosts, none of them under attack, each of its shapes was seen."""
    if not subject.profile.shapes or subject.profile.more_shapes:
        return 0
    # A command on many hosts at once is a roll-out; a request to many hosts at once is a sweep.
    by = subject.as_of if subject.on_endpoint else subject.earlier
    escalated = _escalated(subject)
    return min(len(set(subject.peers(key(shape), by)) - escalated) for shape in subject.profile.shapes)


def _escalated(subject: Subject) -> set[int]:
    return {found.host for found in subject.escalations if found.start <= subject.start + SWEEP}


PROBE = Probe("spread", "Do other hosts do the same?", 2, run)
