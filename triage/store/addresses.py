"""The reads that follow one address, or the addresses that reach one host."""

from typing import NamedTuple

import orjson

from triage.engine.profile import Profile
from triage.store import sql

MOST = 2000


class Naming(NamedTuple):
    """An episode that names an address."""

    id: int
    host_id: int
    host: str
    actor: str
    title: str
    start: float
    end: float
    alerts: int
    profile: Profile


def has_acted(tenant_id: int, address: str) -> bool:
    statement = "SELECT 1 FROM triage_signature WHERE tenant_id = %s AND actor = %s LIMIT 1"
    return bool(sql.rows(statement, tenant_id, address))


def naming(tenant_id: int, address: str, since: float, until: float) -> list[Naming]:
    """Latest first. What a person has cleared is left out."""
    # CROSS JOIN keeps SQLite starting from the mention, however few rows it thinks that a tenant has.
    statement = """SELECT e.id, e.host_id, h.name, e.actor, r.title, e.start, e."end", e.alert_count,
        CAST(e.profile AS text) FROM triage_mention m CROSS JOIN triage_episode e
        JOIN triage_host h ON h.id = e.host_id JOIN triage_rule r ON r.id = e.rule_id
        LEFT JOIN triage_investigation i ON i.id = e.investigation_id
        WHERE m.tenant_id = %s AND m.value = %s AND e.id = m.episode_id AND e."end" >= %s AND e.start <= %s
        AND coalesce(i.gate_rule, '') <> 'cleared' ORDER BY e.start DESC LIMIT %s"""
    rows = sql.rows(statement, tenant_id, address, since, until, MOST)
    return [Naming._make((*row[:-1], Profile(**orjson.loads(row[-1])))) for row in rows]


def first_actors(tenant_id: int, host: int) -> list[sql.Row]:
    """The first actors on a host that could be addresses, each with when it was first seen."""
    statement = """SELECT actor, first_seen FROM triage_signature WHERE host_id = %s AND tenant_id + 0 = %s
        AND (actor LIKE '%%.%%.%%.%%' OR actor LIKE '%%:%%') ORDER BY id LIMIT %s"""
    return sql.rows(statement, host, tenant_id, MOST)
