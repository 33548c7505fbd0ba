"""Notes alerts that arrive after later ones. `investigation.rewinding` decides what follows from that."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence

from triage.engine.policy import QUIET
from triage.engine.words import DAY
from triage.models import Investigation
from triage.store import clock, history, sql
from triage.store.alerts import Identified

OVERDUE = DAY


def present_if_passed(tenant_id: int, batch: Sequence[Identified]) -> float | None:
    """Ask before the batch is stored. None if it is in time order, or nothing has been judged yet."""
    first = min(alert.time for _, alert in batch)
    if first >= (history.latest_time(tenant_id) or 0) - QUIET:
        return None
    return clock.present(tenant_id) if Investigation.objects.filter(tenant=tenant_id).exists() else None


def note(tenant_id: int, present: float, batch: Sequence[Identified], episodes: Mapping[int, int]) -> None:
    """`episodes` gives each alert's, by identity."""
    days: dict[tuple[int, bool], dict[int, float]] = defaultdict(dict)
    for identity, alert in batch:
        if alert.time < present - QUIET:
            starts, episode = days[int(alert.time // DAY), alert.time < present - OVERDUE], episodes[identity]
            starts[episode] = min(alert.time, starts.get(episode, alert.time))
    sql.upsert(
        "triage_lateday",
        "tenant_id, day, overdue, since, episodes, noted_at",
        [(tenant_id, *day, min(starts.values()), len(starts), time.time()) for day, starts in days.items()],
        """(tenant_id, day, overdue) DO UPDATE SET noted_at = excluded.noted_at,
        episodes = triage_lateday.episodes + excluded.episodes,
        since = CASE WHEN excluded.since < triage_lateday.since THEN excluded.since
        ELSE triage_lateday.since END""",
    )
