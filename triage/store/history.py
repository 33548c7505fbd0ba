"""The reads behind the cheap probes. Each is bounded by a window or a limit, never by all history."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import orjson

from triage.engine.words import DAY, HOUR
from triage.store import mentions, profiles, sql

MOST_MENTIONS, FIRST_MENTIONS = 1000, 200
MOST_SIGNATURES, SIGNATURES_AT_ONCE = 200, 5000
CLOCK_WAS_SET = 978_307_200  # 2001: a device that has lost the time begins at 1970 or 2000
# So many subjects may be dated this far from the rest, and it takes this many others to outvote them.
MOST_STRAYS, LEAP, SURE = 2, 7 * DAY, 20
FIRST_SIGHTINGS = 100
TABLES = [
    f"triage_{name}"
    for name in (
        "episode",
        "entity",
        "storedmention",
        "signature",
        "sighting",
        "activity",
        "occurrence",
        "behaviour",
    )
]
Hours = tuple[list[int], list[int]]  # those that had alerts, and how many each had


class Escalated(NamedTuple):
    """An episode that was escalated on direct evidence."""

    episode: int
    host: int
    host_name: str
    actor: str
    rule: int
    title: str
    start: float
    end: float
    alerts: int


class FirstAlert(NamedTuple):
    """The first time that a rule fired on a host."""

    time: float
    host: int
    host_name: str
    rule: int
    title: str


EPISODES = """SELECT e.id, e.tenant_id, e.signature_id, e.rule_id, r.title, r.vendor_id, e.host_id, h.name,
    e.actor, e.start, e."end", e.alert_count, e.severity, s.first_seen, s.held_since, e.account_id,
    e.disposition, e.strong, e.case_id, e.story_id, e.due_because, CAST(e.profile AS text), e.due_at
    FROM triage_episode e JOIN triage_rule r ON r.id = e.rule_id JOIN triage_host h ON h.id = e.host_id
    JOIN triage_signature s ON s.id = e.signature_id WHERE e.tenant_id + 0 = %s"""
DUE = "SELECT id FROM triage_episode WHERE tenant_id = %s AND due_at IS NOT NULL"


def first_due(tenant_id: int, most: int) -> list[int]:
    return [row[0] for row in sql.rows(f"{DUE} ORDER BY due_at, id LIMIT %s", tenant_id, most)]


def due_between(tenant_id: int, first: int, last: int) -> list[sql.Row]:
    """The episodes at these places in the backlog, each with its subject."""
    statement = """SELECT id, host_id FROM triage_episode WHERE tenant_id = %s AND due_at IS NOT NULL
        ORDER BY due_at, id LIMIT %s OFFSET %s"""
    return sql.rows(statement, tenant_id, last - first, first)


def newest_due(tenant_id: int, most: int) -> list[int]:
    """The latest to arrive, and the latest with a signal in their text."""
    latest = "ORDER BY id + 0 DESC LIMIT %s"  # "+ 0" keeps the planner on the index of due episodes
    due = f"{DUE} AND due_because <> 'late'"  # those wait for the very sake of time order
    found = sql.rows(f"{due} {latest}", tenant_id, most)
    found += sql.rows(f"{due} AND CAST(profile AS text) LIKE %s {latest}", tenant_id, '%"signals"%', most)
    return sorted({row[0] for row in found})


def episodes(tenant_id: int, ids: Iterable[int]) -> list[sql.Row]:
    among, wanted = sql.among(ids)
    return sql.rows(f'{EPISODES} AND e.id {among} ORDER BY e."end", e.id', tenant_id, wanted)


def first_time(tenant_id: int) -> float | None:
    """When the estate began to be watched, leaving out a subject or two dated long before the rest."""
    statement = f"""SELECT first_seen, host_id FROM triage_sighting
        WHERE tenant_id = %s AND shape = 0 AND first_seen > %s ORDER BY first_seen LIMIT {FIRST_SIGHTINGS}"""
    rows = sql.rows(statement, tenant_id, CLOCK_WAS_SET)
    began, behind = rows[0][0] if rows else None, set()
    for seen, ((before, host), (first, _)) in enumerate(pairwise(rows), 1):
        behind.add(host)
        if len(behind) > MOST_STRAYS:
            break
        if first - before > LEAP and _begins_anew(tenant_id, first, rows[seen:]):
            began = first
    return began


def _begins_anew(tenant_id: int, at: float, sightings: Sequence[sql.Row]) -> bool:
    """After a year's silence; or after a week's, if much that is new comes in a day."""
    hosts = [host for first, host in sightings if first < at + DAY]
    silence = LEAP if len(hosts) >= SURE and len(set(hosts)) > MOST_STRAYS else 365 * DAY
    statement = """SELECT 1 FROM triage_activity WHERE tenant_id = %s AND hour >= %s AND hour < %s
        UNION ALL SELECT 1 FROM triage_prunedday WHERE tenant_id = %s AND day >= %s AND day < %s LIMIT 1"""
    hours, days = ((int((at - silence) // unit), int(at // unit)) for unit in (HOUR, DAY))
    return not sql.rows(statement, tenant_id, *hours, tenant_id, *days)


def latest_time(tenant_id: int) -> float | None:
    return sql.rows('SELECT max("end") FROM triage_episode WHERE tenant_id = %s', tenant_id)[0][0]


def hours(tenant_id: int, rule: int, host: int, first: int, last: int) -> list[sql.Row]:
    statement = """SELECT hour, alerts FROM triage_activity
        WHERE rule_id = %s AND host_id = %s AND hour BETWEEN %s AND %s AND tenant_id + 0 = %s ORDER BY hour"""
    return sql.rows(statement, rule, host, first, last, tenant_id)  # "+ 0" keeps SQLite on the narrower index


def hours_of(
    tenant_id: int, pairs: Iterable[tuple[int, int]], first: int, last: int
) -> dict[tuple[int, int], Hours]:
    """By rule and host."""
    given, parameters = sql.tuples(pairs, "rule", "host")
    statement = f"""SELECT given.rule, given.host, (SELECT {sql.lists("hour", "alerts")} FROM triage_activity
        WHERE rule_id = given.rule AND host_id = given.host AND hour BETWEEN %s AND %s AND tenant_id + 0 = %s)
        FROM ({given}) AS given"""
    found = sql.rows(statement, first, last, tenant_id, *parameters)
    return {(rule, host): _in_order(*orjson.loads(lists)) for rule, host, lists in found if lists}


def _in_order(hours: list[int], alerts: list[int]) -> Hours:
    """They most often are, but SQL does not promise it."""
    if (ordered := sorted(hours)) == hours:
        return hours, alerts
    return ordered, [number for _, number in sorted(zip(hours, alerts, strict=True))]


def alerts_in(tenant_id: int, hours: Iterable[tuple[int, int, int]]) -> dict[tuple[int, int, int], int]:
    """By rule, host and hour."""
    given, parameters = sql.tuples(hours, "rule", "host", "hour")
    statement = f"""SELECT given.rule, given.host, given.hour, alerts FROM ({given}) AS given
        CROSS JOIN triage_activity a WHERE rule_id = given.rule AND host_id = given.host
        AND a.hour = given.hour AND tenant_id + 0 = %s"""
    return {row[:3]: row[3] for row in sql.rows(statement, *parameters, tenant_id)}


def latest_ids(tenant_id: int) -> sql.Row:
    """Of the tenant's investigations, and of anyone's episodes."""
    statement = """SELECT coalesce((SELECT max(id) FROM triage_investigation WHERE tenant_id = %s), 0),
        coalesce((SELECT max(id) FROM triage_episode), 0)"""
    return sql.rows(statement, tenant_id)[0]


def first_seen(tenant_id: int, wanted: Iterable[tuple[int, int, int]]) -> dict[tuple[int, int, int], float]:
    """When each rule first fired with a shape on a host, if it has."""
    given, parameters = sql.tuples(wanted, "rule", "shape", "host")
    statement = f"""SELECT given.rule, given.shape, given.host, first_seen FROM ({given}) AS given
        CROSS JOIN triage_sighting s WHERE rule_id = given.rule AND s.shape = given.shape
        AND host_id = given.host AND tenant_id + 0 = %s"""
    return {row[:3]: row[3] for row in sql.rows(statement, *parameters, tenant_id)}


def first_hosts(tenant_id: int, rule: int, shape: int, most: int) -> list[sql.Row]:
    """The first hosts on which the rule fired with the shape, each with when."""
    # The shape is written out, so that the planner sees when the index for shape 0 serves.
    statement = f"""SELECT host_id, first_seen FROM triage_sighting WHERE rule_id = %s AND shape = {shape:d}
        AND tenant_id + 0 = %s ORDER BY first_seen, host_id LIMIT %s"""
    return sql.rows(statement, rule, tenant_id, most)


def sightings(tenant_id: int, rule: int, shapes: Iterable[int]) -> dict[int, dict[int, float]]:
    """By shape, when each host first saw the rule with it, earliest first."""
    found: dict[int, dict[int, float]] = {shape: {} for shape in shapes}
    among, wanted = sql.among(found)
    statement = f"""SELECT shape, host_id, first_seen FROM triage_sighting
        WHERE rule_id = %s AND shape {among} AND tenant_id + 0 = %s"""
    for shape, host, first in sorted(sql.rows(statement, rule, wanted, tenant_id), key=itemgetter(2, 1)):
        found[shape][host] = first
    return found


def shapes_first_seen(tenant_id: int, rule: int, host: int) -> list[float]:
    statement = """SELECT first_seen FROM triage_sighting
        WHERE host_id = %s AND rule_id = %s AND shape <> 0 AND tenant_id + 0 = %s
        ORDER BY first_seen LIMIT 200"""
    return [row[0] for row in sql.rows(statement, host, rule, tenant_id)]


def first_alerts(
    tenant_id: int, since: float, until: float, hosts: Collection[int] | None = None
) -> list[FirstAlert]:
    among, wanted = sql.among(hosts or ())
    where, given = (f"s.host_id {among} AND s.tenant_id + 0", [wanted]) if hosts else ("s.tenant_id", [])
    statement = f"""SELECT s.first_seen, s.host_id, h.name, s.rule_id, r.title FROM triage_sighting s
        JOIN triage_host h ON h.id = s.host_id JOIN triage_rule r ON r.id = s.rule_id
        WHERE {where} = %s AND s.shape = 0 AND s.first_seen BETWEEN %s AND %s
        ORDER BY s.first_seen, s.id"""
    return [FirstAlert(*row) for row in sql.rows(statement, *given, tenant_id, since, until)]


def first_alerts_on(
    tenant_id: int, hosts: Collection[int], since: float, until: float
) -> dict[int, list[FirstAlert]]:
    found = defaultdict(list)
    for first in first_alerts(tenant_id, since, until, hosts):
        found[first.host].append(first)
    return found


def escalated(tenant_id: int, since: float, until: float) -> list[Escalated]:
    """The latest of each rule on each host: a flood of them says no more than these."""
    statement = """SELECT e.id, e.host_id, h.name, e.actor, e.rule_id, r.title, e.start, e."end",
        e.alert_count FROM (
            SELECT id, row_number() OVER (PARTITION BY host_id, rule_id ORDER BY "end" DESC, id) AS place
            FROM triage_episode WHERE tenant_id = %s AND strong AND "end" >= %s AND start <= %s
        ) AS latest JOIN triage_episode e ON e.id = latest.id
        JOIN triage_host h ON h.id = e.host_id JOIN triage_rule r ON r.id = e.rule_id
        WHERE latest.place <= 200 ORDER BY e."end", e.id"""
    return [Escalated(*row) for row in sql.rows(statement, tenant_id, since, until)]


def actors_first_seen(tenant_id: int, actors: Iterable[str]) -> dict[str, float]:
    given, parameter = sql.texts(actors)
    statement = f"""SELECT value, (SELECT min(first_seen) FROM triage_signature
        WHERE tenant_id = %s AND actor = given.value) FROM ({given}) AS given"""
    return dict(sql.rows(statement, tenant_id, parameter))


def actors_signatures(
    tenant_id: int, actors: Iterable[str], since: float, until: float
) -> dict[str, list[sql.Row]]:
    """As `actor_signatures` for each, up to `SIGNATURES_AT_ONCE`."""
    given, parameter = sql.texts(actors)
    ids = f"""SELECT id FROM triage_signature WHERE tenant_id = %s AND actor = given.value
        AND first_seen BETWEEN %s AND %s ORDER BY first_seen LIMIT {SIGNATURES_AT_ONCE}"""
    statement = f"""SELECT actor, first_seen, found.id, host_id,
        (SELECT title FROM triage_rule WHERE id = rule_id)
        FROM {sql.for_each(given, "triage_signature", ids)}"""
    return sql.grouped(sorted(sql.rows(statement, parameter, tenant_id, since, until)))


def actor_signatures(tenant_id: int, actor: str, since: float, until: float) -> list[sql.Row]:
    """The actor's new signatures in a window: each one's time, id, host and title."""
    statement = """SELECT s.first_seen, s.id, s.host_id, r.title FROM triage_signature s
        JOIN triage_rule r ON r.id = s.rule_id
        WHERE s.tenant_id = %s AND s.actor = %s AND s.first_seen BETWEEN %s AND %s
        ORDER BY s.first_seen, s.id LIMIT %s"""
    return sql.rows(statement, tenant_id, actor, since, until, MOST_SIGNATURES)


def first_mentions(tenant_id: int, value: str, until: float, most: int) -> list[sql.Row]:
    """The subject and start of the first episodes by then that name an entity."""
    statement = f"""SELECT e.host_id, e.start FROM triage_storedmention m CROSS JOIN triage_episode e
        WHERE m.entity_id = {mentions.of()} AND e.id = m.episode_id + 0 AND e.start <= %s
        ORDER BY m.episode_id LIMIT %s"""
    return sql.rows(statement, tenant_id, value, until, most)


def born(tenant_id: int, host: int) -> float:
    statement = "SELECT min(first_seen + 0) FROM triage_sighting WHERE host_id = %s AND tenant_id + 0 = %s"
    return sql.rows(statement, host, tenant_id)[0][0] or 0


def hosts_of(tenant_id: int, account: int, before: float) -> int:
    """On how many hosts an account's latest episodes lie."""
    statement = f"""SELECT count(DISTINCT host_id) FROM (SELECT host_id FROM triage_episode
        WHERE account_id = %s AND "end" < %s AND tenant_id + 0 = %s
        ORDER BY "end" DESC LIMIT {FIRST_MENTIONS}) AS latest"""
    return sql.rows(statement, account, before, tenant_id)[0][0]


def escalated_shapes(tenant_id: int, signatures: Iterable[int]) -> dict[int, set[str]]:
    """What each one's episodes ran when they were escalated on direct evidence."""
    given, parameter = sql.numbers(signatures)
    ids = """SELECT id FROM triage_episode WHERE signature_id = given.value AND strong AND tenant_id + 0 = %s
        ORDER BY "end" DESC LIMIT 200"""
    statement = (
        f"SELECT signature_id, CAST(profile AS text) FROM {sql.for_each(given, 'triage_episode', ids)}"
    )
    found = sql.grouped(sql.rows(statement, parameter, tenant_id))
    return {pk: {shape for (text,) in its for shape in _shapes(text)} for pk, its in found.items()}


@lru_cache(2048)
def _shapes(profile: str) -> tuple[str, ...]:
    return tuple(profiles.read(profile).shapes)


def routine_hosts(tenant_id: int, values: Iterable[str]) -> dict[str, int]:
    """For each entity, on how many hosts the latest dismissed episodes that name it lie."""
    given, parameter = sql.texts(values)
    statement = f"""SELECT given.value, (
        SELECT count(DISTINCT host_id) FROM (
            SELECT e.host_id FROM triage_storedmention m CROSS JOIN triage_episode e
            WHERE m.entity_id = {mentions.of("given.value")}
            AND e.id = m.episode_id AND e.disposition = 'dismiss'
            ORDER BY m.episode_id DESC LIMIT {MOST_MENTIONS}
        ) AS latest) FROM ({given}) AS given"""
    return dict(sql.rows(statement, tenant_id, parameter))
