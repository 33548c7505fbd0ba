"""The actor's other activity."""

from triage.engine.executor import Probe, Result
from triage.engine.policy import Means
from triage.engine.words import HOUR, clip, count, duration, listing
from triage.evidence import guessing
from triage.evidence.subject import Subject
from triage.store.history import Escalated

OUTCOMES = ("escalated", "restless", "stranger", "known", "none", "guessing")


def escalation_by(subject: Subject) -> Escalated | None:
    return next(subject.escalated(("actor", subject.actor)), None) if subject.actor else None


def run(subject: Subject) -> Result:
    actor = clip(subject.actor, 80)
    tried = guessing.of(subject)
    if tried.failures:
        text = (
            f"It succeeded from {tried.source}, where {count(tried.failures, 'attempt')} had failed before."
        )
        return Result("found", text, "guessing", Means.SPRAY)
    if tried.accounts:
        text = f"{tried.source} has failed against {count(tried.accounts, 'account')} within three days."
        return Result("found", text, "guessing", Means.SPRAY)
    if not actor:
        return Result("empty", "The alerts name no user or source address to follow.", "none")
    if found := escalation_by(subject):
        text = f"{actor} is also behind “{clip(found.title, 120)}” on {found.host_name}, which was escalated."
        return Result("found", text, "escalated", facts={"episode": found.episode})
    firsts = subject.past.new_signatures(subject.actor, subject.start - HOUR, subject.as_of)
    others = dict.fromkeys([title for _, signature, _, title in firsts if signature != subject.signature_id])
    titles = list(dict.fromkeys([f"“{clip(title, 60)}”" for title in others])) if len(others) >= 3 else []
    if len(titles) >= 3 and not subject.young:
        hosts = count(len({row[2] for row in firsts}), "host")
        return Result(
            "found", f"Within the hour {actor} first raised {listing(titles)}, on {hosts}.", "restless"
        )
    known_for = subject.start - (subject.past.actors[subject.actor] or subject.start)
    if known_for < HOUR:
        watched = duration(subject.start - subject.past.began)
        text = f"Nothing from {actor} before this hour, in {watched} of history."
        return Result("empty", text, "none" if subject.young else "stranger")
    text = f"{actor} has been seen for {duration(known_for)}, with no escalation in the last 12 hours."
    return Result("found", text, "known")


PROBE = Probe("actor", "What else has this user or address done?", 2, run)
