"""Writes and reads the occurrences that prevalence is counted from."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

import orjson

from triage.engine.behaviour import Behaviour
from triage.engine.shapes import key
from triage.engine.tallies import Seen
from triage.models import Host
from triage.models.prevalence import CountedDay
from triage.store import sql

ORIGINS, SIGNALS = 0, -1  # in place of a rule
MOST_ROWS = 200_000  # of one rule; no further day is read after so many
MOST_RECENT = 300
# A rule, a behaviour, a subject and an actor, with a day.
Sighted = Mapping[tuple[int, Behaviour, int, int, int], float]


def write(tenant_id: int, sighted: Sighted) -> None:
    """Each is given with the first time that it was seen that day."""
    keys = {behaviour: key(*behaviour) for behaviour in dict.fromkeys([each[1] for each in sighted])}
    sql.upsert(
        "triage_behaviour",
        "tenant_id, key, parts",
        [(tenant_id, its_key, orjson.dumps(list(parts)).decode()) for parts, its_key in keys.items()],
        "(tenant_id, key) DO NOTHING",
    )
    sql.upsert(
        "triage_occurrence",
        "tenant_id, rule, day, family, subject, behaviour, actor, first",
        [
            (tenant_id, rule, day, behaviour.family(rule), subject, keys[behaviour], actor, first)
            for (rule, behaviour, subject, actor, day), first in sighted.items()
        ],
        """(tenant_id, rule, day, family, subject, behaviour, actor) DO UPDATE SET first = excluded.first
        WHERE excluded.first < triage_occurrence.first""",
    )
    stamp(tenant_id, {each[-1] for each in sighted})


def stamp(tenant_id: int, days: Iterable[int]) -> None:
    sql.upsert(
        "triage_countedday",
        "tenant_id, day, stamp",
        [(tenant_id, day, secrets.randbits(62)) for day in days],
        "(tenant_id, day) DO UPDATE SET stamp = excluded.stamp",
    )


class Survivors(dict[int, int]):
    """Any other id gives itself, and always the same object: a month's history holds each many times."""

    def __missing__(self, subject: int) -> int:
        self[subject] = subject
        return subject


def merged(tenant_id: int) -> Survivors:
    """Accounts that turned out to be another. Their occurrences stay, and are read as the survivor's."""
    return Survivors(
        Host.objects.filter(tenant=tenant_id, merged_into__isnull=False).values_list("pk", "merged_into")
    )


def restamp(tenant_id: int) -> None:
    """For when what the occurrences mean has changed."""
    CountedDay.objects.filter(tenant=tenant_id).update(stamp=secrets.randbits(62))


def stamps(tenant_id: int, first: int, last: int) -> tuple[tuple[int, int], ...]:
    statement = """SELECT day, stamp FROM triage_countedday WHERE tenant_id = %s AND day BETWEEN %s AND %s
        ORDER BY day DESC"""
    return tuple(sql.rows(statement, tenant_id, first, last))


def subjects_by_rule(tenant_id: int, day: int) -> dict[int, int]:
    statement = """SELECT id, (SELECT count(DISTINCT subject) FROM triage_occurrence
        WHERE tenant_id = r.tenant_id AND rule = r.id AND day = %s) FROM triage_rule r WHERE tenant_id = %s"""
    return {rule: subjects for rule, subjects in sql.rows(statement, day, tenant_id) if subjects}


_SEEN = """SELECT (SELECT parts FROM triage_behaviour WHERE tenant_id = o.tenant_id AND key = o.behaviour),
    subject, actor, first FROM triage_occurrence o WHERE tenant_id = %s AND rule = %s"""


def of_rule(tenant_id: int, rule: int, day: int, same: Survivors) -> list[Seen]:
    statement = f"{_SEEN} AND day = %s LIMIT {MOST_ROWS}"
    rows = sql.rows(statement, tenant_id, rule, day)
    return [
        Seen(_behaviour(parts), same[subject], same[actor], day, first)
        for parts, subject, actor, first in rows
    ]


def recent(tenant_id: int, rule: int, family: int, day: int, subject: int | None = None) -> list[Seen]:
    """The first few of a family on a day and the day before, on one subject or on any."""
    where, given = ("AND subject = %s", [subject]) if subject else ("", [])
    statement = f"""SELECT (SELECT parts FROM triage_behaviour WHERE tenant_id = %s AND key = behaviour),
        subject, actor, day, first FROM (SELECT behaviour, subject, actor, day, first FROM triage_occurrence
        WHERE tenant_id = %s AND rule = %s AND day IN (%s, %s) AND family = %s {where}
        ORDER BY first LIMIT {MOST_RECENT}) AS few"""
    rows = sql.rows(statement, tenant_id, tenant_id, rule, day - 1, day, family, *given)
    return [Seen(_behaviour(row[0]), *row[1:]) for row in rows]


def recent_on(
    tenant_id: int, rule: int, family: int, day: int, subjects: Iterable[int]
) -> dict[int, list[Seen]]:
    """As `recent`, for each of many subjects."""
    among, wanted = sql.among(subjects)
    statement = f"""SELECT (SELECT parts FROM triage_behaviour WHERE tenant_id = %s AND key = behaviour),
        subject, actor, day, first FROM (
            SELECT *, row_number() OVER (PARTITION BY subject ORDER BY first) AS place FROM triage_occurrence
            WHERE tenant_id = %s AND rule = %s AND day IN (%s, %s) AND family = %s AND subject {among}
        ) AS ranked WHERE place <= {MOST_RECENT}"""
    found = defaultdict(list)
    for row in sql.rows(statement, tenant_id, tenant_id, rule, day - 1, day, family, wanted):
        found[row[1]].append(Seen(_behaviour(row[0]), *row[1:]))
    return found


@lru_cache(1 << 12)
def _behaviour(parts: str) -> Behaviour:
    return Behaviour(*orjson.loads(parts))
