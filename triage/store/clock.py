"""What time it is by a tenant's alerts, which no stray date may decide."""

import time
from itertools import pairwise

from triage.engine.words import HOUR
from triage.store import history, sql
from triage.store.history import LEAP, MOST_STRAYS, SURE

SLACK = HOUR  # between clocks that are set
LOOKED_AT = 500


def present(tenant_id: int, others: int = SURE) -> float | None:
    """When the latest alert came, leaving out the future, and a subject or two that leapt ahead of the rest.

    It takes that many `others` to outvote them. Where too early a time does no harm, one is enough.
    """
    statement = f"""SELECT "end", host_id FROM triage_episode WHERE tenant_id = %s AND "end" <= %s
        ORDER BY "end" DESC LIMIT {LOOKED_AT}"""
    rows = sql.rows(statement, tenant_id, time.time() + SLACK)
    if not rows:
        return time.time() if history.latest_time(tenant_id) is not None else None
    latest: float = rows[0][0]
    ahead = set()
    for seen, ((end, host), (before, _)) in enumerate(pairwise(rows), 1):
        ahead.add(host)
        if len(ahead) > MOST_STRAYS or len(rows) - seen < max(seen, others):
            break
        if end - before > LEAP:
            latest = before
    return latest


def astray(tenant_id: int, most: int) -> list[tuple[str, float]]:
    """Subjects whose alerts are dated ahead of the present, or before the estate began to be watched."""
    statement = f"""SELECT h.name, max(e."end") FROM (
            SELECT host_id, "end" FROM triage_episode WHERE tenant_id = %s AND "end" > %s
            UNION ALL SELECT host_id, "end" FROM triage_episode WHERE tenant_id = %s AND "end" < %s
        ) AS e JOIN triage_host h ON h.id = e.host_id GROUP BY h.name ORDER BY h.name LIMIT {most}"""
    now = (present(tenant_id) or 0) + SLACK
    began = history.first_time(tenant_id) or history.CLOCK_WAS_SET
    return [(name, end) for name, end in sql.rows(statement, tenant_id, now, tenant_id, began - LEAP)]
