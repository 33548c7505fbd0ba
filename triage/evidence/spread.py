"""The behaviour's prevalence across the estate."""

from triage.engine import policy
from triage.engine.executor import Probe, Result
from triage.engine.policy import Mark, Means
from triage.engine.shapes import key
from triage.engine.words import count
from triage.evidence.subject import Subject

OUTCOMES = ("same_deed", "common", "sweep", "other_deed", "alone")


def run(subject: Subject) -> Result:
    oddness = subject.oddness
    standing = oddness.oddest
    facts = {"bits": round(oddness.bits, 1), "subject_days": standing.days}
    if standing.masked.words:
        facts["shape"] = standing.masked.words  # type: ignore[assignment]
    text = oddness.sentence
    if oddness.new_origins:
        text += f" {oddness.origin_sentence(subject.account_name)}"
    odd: tuple[Mark, ...] = Means.ODD if max(oddness.bits, oddness.origin_bits) >= policy.ODD_BITS else ()
    if oddness.established:
        outcome = "same_deed" if standing.behaviour.words else "common"
        return Result("found", text, outcome, odd or Means.ESTABLISHED, facts)
    if peers := waking_up(subject):
        text = f"It is minor, and {count(peers, 'other host')} did the same on this first day."
        return Result(
            "found", text, "same_deed" if subject.profile.shapes else "common", Means.WAKING_UP, facts
        )
    if oddness.newcomers:
        # Nobody has judged those either, so they vouch for nothing.
        text += f" Since yesterday {count(oddness.newcomers, 'other')} began to do the same."
    if oddness.ever_changing:
        text += " Something new is usual there."
        return Result("found", text, "other_deed", odd or Means.ESTABLISHED, facts)
    if oddness.newcomers:
        return Result("found", text, "sweep", odd, facts)
    return Result(
        "found" if standing.known else "empty", text, "other_deed" if standing.known else "alone", odd, facts
    )


def waking_up(subject: Subject) -> int:
    """On the first day nothing is established, so the first host to do a minor thing stands for the rest."""
    profile = subject.profile
    if not subject.young or subject.host_id == subject.account_id or profile.more_shapes:
        return 0
    if subject.severe or profile.known_signals(True) or (subject.serious and not subject.on_endpoint):
        return 0
    if subject.on_endpoint or subject.account_id:
        before = _unharmed(subject, subject.rule_first_seen - 0.001)
        alike = (before.intersection(subject.peers(key(shape), subject.as_of)) for shape in profile.shapes)
        return min(map(len, alike), default=len(before))
    # A request to many hosts at once is a sweep.
    by = subject.rule_first_seen - policy.SWEEP if subject.severity in ("info", "low") else subject.earlier
    return len(_unharmed(subject, by))


def _unharmed(subject: Subject, by: float) -> set[int]:
    """The peers that had the rule by then, and were not under attack."""
    until = subject.start + policy.SWEEP
    peers = subject.peers(0, by)
    return {peer for peer in peers if all(found.start > until for found in subject.escalated(("host", peer)))}


PROBE = Probe("spread", "How common is this across the estate?", 2, run)
