"""The reads that follow one address, or the addresses that reach one host."""

from functools import lru_cache
from typing import NamedTuple

from triage.engine.profile import Profile
from triage.store import mentions, profiles, sql

MOST = 2000
_profile = lru_cache(2 * MOST)(profiles.read)  # batch after batch reads the same ones, and changes none


class NamingEpisode(NamedTuple):
    """An episode that names an address."""

    id: int
    host_id: int
    host: str
    actor: str
    title: str
    start: float
    end: float
    alerts: int
    account: int | None
    profile: Profile


def has_acted(tenant_id: int, address: str) -> bool:
    statement = "SELECT 1 FROM triage_signature WHERE tenant_id = %s AND actor = %s LIMIT 1"
    return bool(sql.rows(statement, tenant_id, address))


def episodes_naming(tenant_id: int, address: str, since: float, until: float) -> list[NamingEpisode]:
    """Latest first. What a person has cleared is left out."""
    # In two steps: before a new database has statistics, a planner would start the join from the wrong side.
    naming = f"""SELECT episode_id FROM triage_storedmention WHERE entity_id = {mentions.of()}
        ORDER BY episode_id DESC LIMIT %s"""
    return _read([row[0] for row in sql.rows(naming, tenant_id, address, 10 * MOST)], since, until)


def _read(episodes: list[int], since: float, until: float) -> list[NamingEpisode]:
    if not episodes:
        return []
    among, ids = sql.among(episodes)
    statement = f"""SELECT e.id, e.host_id, (SELECT name FROM triage_host WHERE id = e.host_id), e.actor,
        (SELECT title FROM triage_rule WHERE id = e.rule_id), e.start, e."end", e.alert_count, e.account_id,
        CAST(e.profile AS text) FROM triage_episode e
        WHERE e.id {among} AND e."end" + 0 >= %s AND e.start <= %s AND 'cleared' <>
        coalesce((SELECT gate_rule FROM triage_investigation WHERE id = e.investigation_id), '')
        ORDER BY e.start DESC LIMIT %s"""
    rows = sql.rows(statement, ids, since, until, MOST)
    return [NamingEpisode._make((*row[:-1], _profile(row[-1]))) for row in rows]


def episodes_by(tenant_id: int, address: str, since: float, until: float) -> list[NamingEpisode]:
    """Those of `episodes_naming` whose actor it is. An office's own address is named by thousands more."""
    statement = """SELECT e.id FROM triage_signature s CROSS JOIN triage_episode e WHERE s.tenant_id = %s
        AND s.actor = %s AND e.signature_id = s.id AND e."end" >= %s AND e.start <= %s"""
    ids = [row[0] for row in sql.rows(statement, tenant_id, address, since, until)]
    return [found for found in _read(ids, since, until) if ["address", address] in found.profile.entities]


def first_actors(tenant_id: int, host: int) -> list[sql.Row]:
    """The first actors on a host that could be addresses, each with when it was first seen."""
    statement = """SELECT actor, first_seen FROM triage_signature WHERE host_id = %s AND tenant_id + 0 = %s
        AND (actor LIKE '%%.%%.%%.%%' OR actor LIKE '%%:%%') ORDER BY id LIMIT %s"""
    return sql.rows(statement, host, tenant_id, MOST)
