"""Makes one account of two. Every table that names a subject is moved here.

`tenant_id + 0` keeps a planner without statistics from reading all of the tenant's rows.
"""

from django.db import transaction

from triage.engine import shapes
from triage.store import posture, prevalence, sql

_ITS = "tenant_id + 0 = %s AND host_id = %s"


@transaction.atomic
def merge(tenant_id: int, into: int, other: int) -> None:
    """Call it under the lock on alerts. The other's row stays, so that old ledgers and links resolve."""
    _move_names(tenant_id, into, other)
    _move_counts(tenant_id, into, other)
    prevalence.restamp(tenant_id)
    _move_episodes(tenant_id, into, other)
    _point("triage_event", "host_id", tenant_id, into, other)
    states = _taken("triage_posture", ", ".join(posture.State._fields), _ITS, tenant_id, other)
    posture.keep(tenant_id, [(into, posture.State(*row)) for row in states])
    _point("triage_host", "merged_into_id", tenant_id, into, other)
    sql.update("triage_host", "merged_into_id", [(into, other)])


def _point(table: str, column: str, tenant_id: int, into: int, other: int) -> None:
    statement = f"UPDATE {table} SET {column} = %s WHERE tenant_id + 0 = %s AND {column} = %s"
    sql.each(statement, [(into, tenant_id, other)])


def _taken(table: str, columns: str, where: str, *parameters: int) -> list[sql.Row]:
    if rows := sql.rows(f"SELECT {columns} FROM {table} WHERE {where}", *parameters):
        sql.each(f"DELETE FROM {table} WHERE {where}", [parameters])
    return rows


def _move_names(tenant_id: int, into: int, other: int) -> None:
    where = "tenant_id + 0 = %s AND account_id = %s"
    names = _taken("triage_accountname", "kind, value, stem", where, tenant_id, other)
    sql.upsert(
        "triage_accountname",
        "tenant_id, account_id, kind, value, stem",
        [(tenant_id, into, *row) for row in names],
        "DO NOTHING",
    )


def _move_counts(tenant_id: int, into: int, other: int) -> None:
    # Through its rules, because activity has no index that begins with the subject.
    where = f"{_ITS} AND rule_id IN (SELECT rule_id FROM triage_signature WHERE host_id = %s)"
    hours = _taken("triage_activity", "rule_id, hour, alerts", where, tenant_id, other, other)
    sql.upsert(
        "triage_activity",
        "tenant_id, host_id, rule_id, hour, alerts",
        [(tenant_id, into, *row) for row in hours],
        "(rule_id, host_id, hour) DO UPDATE SET alerts = triage_activity.alerts + excluded.alerts",
    )
    sightings = _taken("triage_sighting", "rule_id, shape, first_seen", _ITS, tenant_id, other)
    sql.upsert(
        "triage_sighting",
        "tenant_id, host_id, rule_id, shape, first_seen",
        [(tenant_id, into, *row) for row in sightings],
        """(rule_id, shape, host_id) DO UPDATE SET first_seen = excluded.first_seen
        WHERE excluded.first_seen < triage_sighting.first_seen""",
    )


def _move_episodes(tenant_id: int, into: int, other: int) -> None:
    """Old signatures stay, since feedback names them. What they knew passes to the survivor's."""
    statement = "SELECT id, name FROM triage_host WHERE tenant_id + 0 = %s AND id IN (%s, %s)"
    names = {pk: name.lower() for pk, name in sql.rows(statement, tenant_id, into, other)}
    survivor, loser = names[into], names[other]
    statement = f"""SELECT id, rule_id, actor, first_seen, held_since FROM triage_signature
        WHERE {_ITS} ORDER BY id"""
    for old, rule, was, *times in sql.rows(statement, tenant_id, other):
        actor = survivor if was == loser else was
        new = _signature(tenant_id, (rule, into, actor), *times)
        sql.each(
            """UPDATE triage_episode SET signature_id = %s, host_id = %s, actor = %s
            WHERE tenant_id + 0 = %s AND signature_id = %s""",
            [(new, into, actor, tenant_id, old)],
        )
    _point("triage_episode", "account_id", tenant_id, into, other)


def _signature(tenant_id: int, signed: tuple[int, int, str], first: float, held: float | None) -> int:
    """Its id. It is made if it is new, and else takes the earlier of each time."""
    key = shapes.key(*signed)
    statement = "SELECT id, first_seen, held_since FROM triage_signature WHERE tenant_id = %s AND key = %s"
    pk: int
    if found := sql.rows(statement, tenant_id, key):
        ((pk, its_first, its_held),) = found
        held = min((since for since in (held, its_held) if since is not None), default=None)
        sql.update("triage_signature", "first_seen, held_since", [(min(first, its_first), held, pk)])
    else:
        (pk,) = sql.reserve_ids("triage_signature", 1)
        sql.insert(
            "triage_signature",
            "id, tenant_id, key, version, rule_id, host_id, actor, first_seen, held_since",
            [(pk, tenant_id, key, shapes.VERSION, *signed, first, held)],
        )
    return pk
