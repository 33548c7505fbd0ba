"""The burst's size against its past."""

from triage.engine.executor import Probe, Result
from triage.engine.policy import FLOOD_A_MINUTE, FLOOD_ALERTS, FLOOD_TIMES, SURE_FLOOD_ALERTS, Means
from triage.engine.words import HOUR, MINUTE
from triage.evidence.past import busy_hour
from triage.evidence.subject import Subject

OUTCOMES = ("usual", "larger", "flood", "few", "many")


def run(subject: Subject) -> Result:
    size, usual, where = hourly_size(subject), busy_hour(subject.past_hours), "here"
    if subject.rare and (there := subject.peers_past.busy_hour) > usual:
        usual, where = there, "on another host"
    volume = subject.volume()
    past = f"a busy hour {where} has {usual:,}" if usual else "there is no earlier burst to compare"
    pace = subject.alerts / max(subject.end - subject.start, MINUTE) * MINUTE
    pace = max(pace, size * MINUTE / HOUR)  # a long tail must not average a flood away
    if size >= FLOOD_ALERTS and size >= FLOOD_TIMES * usual and pace >= FLOOD_A_MINUTE:
        # One page can set off a hundred alerts, so it takes more, or a firm baseline, to be sure.
        marks = Means.FLOOD if size >= SURE_FLOOD_ALERTS or not subject.rare else Means.SWELLING
        return Result("found", f"A flood: {volume}; {past}.", "flood", marks)
    if (together := _with_others(subject)) >= max(SURE_FLOOD_ALERTS, FLOOD_TIMES * usual, 2 * size):
        text = f"Part of a flood: {together:,} alerts of this rule on {subject.host} in one hour; {past}."
        return Result("found", text, "flood", Means.SWELLING)
    if not usual:
        return Result("empty", f"{volume}; {past}.", "few" if size < 10 else "many")
    if (
        size >= FLOOD_ALERTS
        and size >= FLOOD_TIMES * usual
        and (not subject.rare or size >= FLOOD_TIMES * FLOOD_ALERTS)
    ):
        return Result("found", f"Ten times the usual: {volume}; {past}.", "larger", Means.SWELLING)
    if size >= 4 and size >= 3 * usual:
        return Result("found", f"Larger than usual: {volume}; {past}.", "larger")
    return Result("found", f"An ordinary size: {volume}; {past}.", "usual")


def _with_others(subject: Subject) -> int:
    """Many sources or many accounts make many small episodes."""
    return sum(subject.past.hourly(subject.rule_id, subject.host_id, subject.start, subject.start + HOUR))


def hourly_size(subject: Subject) -> int:
    """The episode's alerts in its busiest hour, as near as the hourly counts tell."""
    if subject.end - subject.start <= HOUR:
        return subject.alerts
    hours = subject.past.hourly(subject.rule_id, subject.host_id, subject.start, subject.end + HOUR)
    return min(subject.alerts, max(hours, default=subject.alerts))


PROBE = Probe("burst", "Is the burst larger than this rule's usual ones?", 1, run)
