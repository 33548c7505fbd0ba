"""A report as plain lines, for a terminal or a mail. They quote alerts, so the caller makes each inert."""

from collections.abc import Iterator

from triage.cases.passwords import Passwords
from triage.engine.words import clip, count, duration, when
from triage.evaluation.oversight import MissRate
from triage.models.incidents import Incident
from triage.reports.report import Report
from triage.reports.times import Times


def period(report: Report) -> str:
    since, until = (when(end.timestamp()) if end else "" for end in (report.since, report.until))
    if since and until:
        return f"Alerts from {since} to {until}"
    return f"Alerts since {since}" if since else f"Alerts before {until}" if until else "All stored alerts"


def lines(report: Report) -> list[str]:
    sections = {
        "From alerts to cases": [*_funnel(report.funnel), *filter(None, [report.pruned_sentence])],
        "Incidents": _incidents(report),
        "Times against targets": [_times(row) for row in report.times if row.done or row.waiting],
        "Missed attacks": [_misses(report.miss_rate)],
        "Noisiest rules": [
            f"{_quoted(rule.title)}: {count(rule.alerts, 'alert')}, {count(rule.kept, 'episode')} kept. "
            f"{rule.advice}"
            for rule in report.noisiest_rules
        ],
        f"Silent sources at {when(report.made_at.timestamp())}": _silent(report),
    }
    found = [f"{period(report)}."]
    for heading, items in sections.items():
        found += ["", heading, *(f"- {item}" for item in list(items) or ["None."])]
    return found


def _quoted(title: str) -> str:
    """On one line, so that it cannot pass for another part of the report."""
    return clip(" ".join(Passwords()(title).split()), 150)


def _funnel(funnel: dict[str, int]) -> Iterator[str]:
    yield (
        f"{count(funnel['alerts'], 'alert')} in {count(funnel['episodes'], 'episode')}: "
        f"{funnel['kept']:,} kept, {funnel['dismissed']:,} dismissed."
    )
    yield (
        f"{count(funnel['cases'], 'case')}: {funnel['escalated']:,} escalated, "
        f"{funnel['attacks']:,} confirmed as an attack."
    )


def _incidents(report: Report) -> Iterator[str]:
    yield from (_incident(incident, "") for incident in report.incidents)
    yield from (_incident(incident, ", from before the period") for incident in report.still_open)


def _incident(incident: Incident, remark: str) -> str:
    taken = incident.time_to_contain
    contained = "Not contained" if taken is None else f"Contained in {duration(taken.total_seconds())}"
    return (
        f"Incident {incident.pk} ({incident.status}{remark}): {_quoted(incident.title)}. "
        f"{contained}. Owner: {incident.owner or 'nobody'}."
    )


def _times(row: Times) -> str:
    said = [f"{row.label}, for {row.disposition} (target {duration(row.target)}):"]
    if row.on_target is not None:
        said.append(f"{row.done - row.late:,} of {row.done + row.overdue:,} on target.")
    if row.median is not None and row.slow is not None:
        said.append(f"Median {duration(row.median)}; 9 in 10 within {duration(row.slow)}.")
    if row.waiting:
        said.append(f"{row.waiting:,} waiting, {row.overdue:,} of them overdue.")
    return " ".join(said)


def _misses(misses: MissRate) -> str:
    waiting = f" {count(misses.waiting, 'spot check')} waiting." if misses.waiting else ""
    if not misses.checked:
        return f"No sampled dismissal of this period has been checked, so the miss rate is unknown.{waiting}"
    return (
        f"People found an attack in {misses.missed:,} of {count(misses.checked, 'dismissal')} drawn at "
        f"random. With 95% confidence, {misses.low:.1%} to {misses.high:.1%} of all were attacks.{waiting}"
    )


def _silent(report: Report) -> Iterator[str]:
    if not report.sources:
        yield "No live source is set up."
    for source in report.silent_sources:
        yield f"{_quoted(source.name)}: no alert since {when(source.quiet_since.timestamp())}."
