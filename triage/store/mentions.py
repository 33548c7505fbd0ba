"""Writes which entities episodes name, and finds the first or latest that name one."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import QuerySet, Subquery

from triage.models.episodes import Entity, StoredMention
from triage.store import sql

BATCH = 5000


def of(value: str = "%s") -> str:
    """SQL for the `entity_id` of a tenant's value. Through the view, PostgreSQL would sort its mentions."""
    return f"(SELECT id FROM triage_entity WHERE tenant_id = %s AND value = {value})"


def latest(tenant_id: int, value: str, most: int) -> QuerySet[StoredMention]:
    entity = Entity.objects.filter(tenant=tenant_id, value=value).values("pk")
    return StoredMention.objects.filter(entity=Subquery(entity)).order_by("-episode")[:most]


def write(tenant_id: int, mentions: Collection[tuple[int, str, str]]) -> None:
    """Each is an episode, a kind and a value. Hold the lock on alerts."""
    if not mentions:
        return
    kinds = {value: kind for _, kind, value in mentions}
    known = _entities(tenant_id, kinds)
    if new := [value for value in kinds if value not in known]:
        rows = [(tenant_id, kinds[value], value) for value in new]
        sql.upsert("triage_entity", "tenant_id, kind, value", rows, "DO NOTHING")
        known |= _entities(tenant_id, new)
    stored = []
    for episode, kind, value in mentions:
        entity, usual = known[value]
        stored.append((episode, entity, "" if kind == usual else kind))
    sql.upsert("triage_storedmention", "episode_id, entity_id, other_kind", stored, "DO NOTHING")


def forget_unused(tenant_id: int) -> None:
    """Removes the entities that no episode names any more."""
    unused = "NOT EXISTS (SELECT 1 FROM triage_storedmention WHERE entity_id = triage_entity.id)"
    ids = [
        pk for (pk,) in sql.rows(f"SELECT id FROM triage_entity WHERE tenant_id = %s AND {unused}", tenant_id)
    ]
    for start in range(0, len(ids), BATCH):
        among, some = sql.among(ids[start : start + BATCH])
        with transaction.atomic():
            sql.lock_alerts(tenant_id)
            sql.each(f"DELETE FROM triage_entity WHERE id {among} AND {unused}", [(some,)])


def _entities(tenant_id: int, values: Collection[str]) -> dict[str, tuple[int, str]]:
    given, parameter = sql.texts(values)
    statement = f"SELECT value, id, kind FROM triage_entity WHERE tenant_id = %s AND value IN ({given})"
    return {value: (pk, kind) for value, pk, kind in sql.rows(statement, tenant_id, parameter)}
