"""The reads that follow one address, or the addresses that reach one host."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from sys import intern
from typing import NamedTuple

from triage.engine.policy import LONGEST
from triage.engine.profile import Profile
from triage.models import Feedback
from triage.models.estate import AuthorisedScan
from triage.store import mentions, profiles, sql

MOST = 2000
MOST_SPANNED = 100_000
BLANK = Profile()
Read = Callable[[str], Profile]
Span = tuple[int, int]
ANY: Span = (0, 2**63 - 1)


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


@lru_cache(5 * MOST)
def _in_brief(text: str) -> Profile:
    """Enough to tell an attempt from what follows one. Batch after batch reads the same, and changes none."""
    whole = profiles.read(text)
    return replace(
        BLANK,
        **{name: getattr(whole, name) for name in ("commands", "succeeded", "failed", "sign_in")},
        signals=dict.fromkeys(map(intern, whole.signals), "") or BLANK.signals,
        tactics=list(map(intern, whole.tactics)),
        title=intern(whole.title),
        sensor=intern(whole.sensor),
        entities=[_address(value) for value in whole.named("address")],
        origins=[_address(value) for facet, value in whole.origins if facet == "address"],
    )


@lru_cache(1024)
def _address(value: str) -> list[str]:
    return ["address", value]


def has_acted(tenant_id: int, address: str) -> bool:
    statement = "SELECT 1 FROM triage_signature WHERE tenant_id = %s AND actor = %s LIMIT 1"
    return bool(sql.rows(statement, tenant_id, address))


def ids_in(tenant_id: int, since: float, until: float) -> Span:
    """Bounds on the ids of a period's episodes. Mentions have no time, and in a backlog most are later."""
    statement = f"""SELECT count(*), min(id), max(id) FROM (SELECT id FROM triage_episode
        WHERE tenant_id = %s AND "end" BETWEEN %s AND %s LIMIT {MOST_SPANNED}) AS period"""
    ((found, first, last),) = sql.rows(statement, tenant_id, since, until + LONGEST)
    return (first, last) if 0 < found < MOST_SPANNED else ANY


def naming_each(
    tenant_id: int,
    wanted: Iterable[str],
    since: float,
    until: float,
    profile: Read = _in_brief,
    span: Callable[[], Span] | None = None,
) -> dict[str, list[NamingEpisode]]:
    """The latest first. What a person has cleared is left out. `span` may give `ids_in`, if it is kept."""
    given, parameter = sql.texts(wanted)
    first, last = ANY
    if _are_busy(tenant_id, given, parameter):
        first, last = span() if span else ids_in(tenant_id, since, until)
    ids = f"""SELECT episode_id FROM triage_storedmention WHERE entity_id = {mentions.of("given.value")}
        AND episode_id BETWEEN {first:d} AND {last:d} ORDER BY episode_id DESC LIMIT {10 * MOST}"""
    statement = f"""SELECT given.value, start, found.id FROM {sql.for_each(given, "triage_episode", ids)}
        WHERE "end" + 0 >= %s AND start + 0 <= %s"""
    naming = sql.grouped(sql.rows(statement, parameter, tenant_id, since, until))
    latest = {address: _latest(rows) for address, rows in naming.items()}
    read = _read(set(chain.from_iterable(latest.values())), profile)
    return {address: [read[pk] for pk in its if pk in read] for address, its in latest.items()}


def _are_busy(tenant_id: int, given: str, parameter: object) -> bool:
    """Whether reading all their mentions would take longer than `ids_in`."""
    statement = f"""SELECT 1 FROM ({given}) AS given CROSS JOIN triage_storedmention
        WHERE entity_id = {mentions.of("given.value")} LIMIT 1 OFFSET {2 * MOST}"""
    return bool(sql.rows(statement, parameter, tenant_id))


def episodes_by(tenant_id: int, address: str, since: float, until: float) -> list[NamingEpisode]:
    """Those of `naming_each` whose actor it is. An office's own address is named by thousands more."""
    statement = """SELECT e.start, e.id FROM triage_signature s CROSS JOIN triage_episode e
        WHERE s.tenant_id = %s AND s.actor = %s AND e.signature_id = s.id
        AND e."end" BETWEEN %s AND %s AND e.start <= %s"""
    read = _read(ids := _latest(sql.rows(statement, tenant_id, address, since, until + LONGEST, until)))
    return [read[pk] for pk in ids if pk in read and ["address", address] in read[pk].profile.entities]


def _latest(episodes: list[sql.Row]) -> list[int]:
    """Each is a start and an id."""
    return [pk for _, pk in sorted(episodes, key=lambda row: (-row[0], row[1]))[:MOST]]


def _read(episodes: Collection[int], profile: Read = _in_brief) -> dict[int, NamingEpisode]:
    if not episodes:
        return {}
    among, ids = sql.among(episodes)
    statement = f"""SELECT e.id, e.host_id, (SELECT name FROM triage_host WHERE id = e.host_id), e.actor,
        (SELECT title FROM triage_rule WHERE id = e.rule_id), e.start, e."end", e.alert_count, e.account_id,
        CAST(e.profile AS text) FROM triage_episode e WHERE e.id {among} AND 'cleared' <>
        coalesce((SELECT gate_rule FROM triage_investigation WHERE id = e.investigation_id), '')"""
    return {row[0]: NamingEpisode._make((*row[:-1], profile(row[-1]))) for row in sql.rows(statement, ids)}


def judged_after(tenant_id: int, investigation: int) -> dict[str, int]:
    """What is named by episodes that later investigations cleared, or no longer cleared.

    Also what only an escalation found an episode to name. Each comes with the last such investigation.
    """
    statement = """SELECT n.value, i.id, i.gate_rule, was_cleared, CAST(e.profile AS text) FROM (
            SELECT id, episode_id, gate_rule, (%s AND EXISTS (SELECT 1 FROM triage_investigation
                WHERE episode_id = later.episode_id AND id < later.id AND gate_rule = 'cleared'
            )) AS was_cleared
            FROM triage_investigation later WHERE id > %s AND tenant_id + 0 = %s
        ) AS i CROSS JOIN triage_episode e CROSS JOIN triage_storedmention m CROSS JOIN triage_entity n
        WHERE (i.gate_rule IN ('cleared', 'direct_evidence') OR was_cleared)
        AND e.id = i.episode_id AND m.episode_id = i.episode_id AND n.id = m.entity_id ORDER BY i.id"""
    clears = bool(sql.in_use(tenant_id, (Feedback, AuthorisedScan)))
    return {
        value: pk
        for value, pk, rule, was_cleared, profile in sql.rows(statement, clears, investigation, tenant_id)
        if rule == "cleared" or was_cleared or ["address", value] not in _in_brief(profile).entities
    }


def stored_after(tenant_id: int, episode: int, wanted: Iterable[str]) -> dict[str, float]:
    """When the first began of the later episodes that name each address."""
    given, parameter = sql.texts(wanted)
    statement = f"""SELECT value, (SELECT min((SELECT start FROM triage_episode WHERE id = episode_id))
        FROM triage_storedmention WHERE entity_id = {mentions.of("given.value")} AND episode_id > %s)
        FROM ({given}) AS given"""
    return {value: start for value, start in sql.rows(statement, tenant_id, episode, parameter) if start}


def first_actors_on(tenant_id: int, hosts: Iterable[int]) -> dict[int, list[sql.Row]]:
    """The first actors on each host that could be addresses, each with when it was first seen."""
    given, parameter = sql.numbers(hosts)
    ids = f"""SELECT id FROM triage_signature WHERE host_id = given.value AND tenant_id + 0 = %s
        AND (actor LIKE '%%.%%.%%.%%' OR actor LIKE '%%:%%') ORDER BY id LIMIT {MOST}"""
    statement = f"SELECT host_id, actor, first_seen FROM {sql.for_each(given, 'triage_signature', ids)}"
    return sql.grouped(sql.rows(statement, parameter, tenant_id))
