"""Copies a tenant's history and knowledge into a scratch database, and none of its verdicts."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections, models, transaction
from django.db.models import F, Model, QuerySet

from aisoc.tenancy.models import Tenant
from triage.evaluation.scratch import scratch_tenant
from triage.models import (
    AccountName,
    Activity,
    AddressLease,
    Block,
    Episode,
    Host,
    HostAlias,
    Investigation,
    Posture,
    Rule,
    Sighting,
    Signature,
    StoredAlert,
)
from triage.models.episodes import Entity, StoredMention
from triage.models.events import Event
from triage.models.prevalence import Behaviour, CountedDay, Occurrence
from triage.models.recordings import Recording
from triage.store import prevalence, sql

CHUNK, BLOCKS_A_CHUNK = 5000, 50
PLAIN = (models.IntegerField, models.FloatField, models.CharField, models.TextField, models.ForeignKey)
NEVER = 1e15  # a first sighting that any alert moves back
FILE_EPISODES = 2**48  # a file's episodes are numbered from here, clear of the tenant's own
NAMING = (Rule, AccountName, HostAlias, Host)
UNJUDGED = {
    "investigation_id": None,
    "case_id": None,
    "story_id": None,
    "heft": 0,
    "disposition": "",
    "p_attack": None,
    "strong": False,
    "serious": False,
    "due_at": None,
    "due_because": "",
}


def knowledge_models() -> list[type[Model]]:
    """Found, not listed, so that a new source of context cannot be forgotten here."""
    return [
        model
        for model in apps.get_models()
        if model is not Recording  # work still to do; what it teaches is in its rows of feedback
        and _has(model, "tenant")
        and (model._meta.app_label == "kb" or _has(model, "known_at"))
    ]


def _has(model: type[Model], field: str) -> bool:
    return any(each.name == field for each in model._meta.fields)


@contextmanager
def scratch_copy(original: Tenant, alive: Callable[[], object]) -> Iterator["Copy"]:
    """`alive` is called often, on the live database, while rows are copied."""
    live = connections[DEFAULT_DB_ALIAS]
    with scratch_tenant() as tenant:
        connection.disable_constraint_checking()  # rows keep their ids, and may point at users or cases
        yield Copy(original, tenant, live, alive)


class Copy:
    def __init__(self, original: Tenant, tenant: Tenant, live: Any, alive: Callable[[], object]) -> None:
        self.original, self.tenant, self._live, self._alive = original, tenant, live, alive

    @contextmanager
    def live(self) -> Iterator[None]:
        """Within it, queries go to the live database again."""
        scratch = connections[DEFAULT_DB_ALIAS]
        connections[DEFAULT_DB_ALIAS] = self._live
        try:
            yield
        finally:
            connections[DEFAULT_DB_ALIAS] = scratch

    def history(self) -> None:
        """Episodes go first, so that whatever they name is there even while alerts arrive."""
        self._rows(self._owned(Episode), **UNJUDGED)
        self._rows(self._owned(Signature), held_since=None)
        for model in (StoredAlert, Event, Block, Sighting, AddressLease, Posture, *NAMING):
            self._rows(self._owned(model))
        episodes = list(Episode.objects.values_list("pk", flat=True))
        for start in range(0, len(episodes), CHUNK):
            self._chunk(StoredMention.objects.filter(episode__in=episodes[start : start + CHUNK]))
        for rule in (prevalence.ORIGINS, prevalence.SIGNALS, *Rule.objects.values_list("pk", flat=True)):
            self._chunk(self._owned(Activity).filter(rule=rule))
            self._chunk(Occurrence.objects.filter(tenant=self.original, rule=rule))
        for named in (Entity, Behaviour, CountedDay):
            self._rows(self._owned(named))

    def names(self) -> None:
        """For a file, which is its own history but must share the ids by which knowledge names things."""
        self._rows(self._owned(Signature), held_since=None, first_seen=NEVER)
        for model in NAMING:
            self._rows(self._owned(model))
        sql.rows("DELETE FROM sqlite_sequence WHERE name = 'triage_episode'")
        sql.rows("INSERT INTO sqlite_sequence VALUES ('triage_episode', %s)", FILE_EPISODES)

    def knowledge(self) -> None:
        """All of it, later rows too: each source makes its own cut, as it does when live."""
        for model in knowledge_models():
            rows = self._owned(model)
            self._rows(rows)
            for field in model._meta.fields:
                if field.related_model is Episode:
                    self._rows(self._owned(Episode).filter(pk__in=rows.values(field.attname)), **UNJUDGED)
                elif field.related_model is Investigation:
                    self._rows(self._owned(Investigation).filter(pk__in=rows.values(field.attname)))

    def _owned(self, model: type[Model]) -> QuerySet[Any]:
        # "+ 0" has the rows read by id. By an index that begins with the tenant, each chunk would sort all.
        return model._base_manager.alias(whose=F("tenant") + 0).filter(whose=self.original.pk)

    def _rows(self, rows: QuerySet[Any], **changes: Any) -> None:
        size, last = BLOCKS_A_CHUNK if rows.model is Block else CHUNK, 0
        while chunk := self._chunk(rows.filter(pk__gt=last).order_by("pk")[:size], **changes):
            last = chunk[-1][[field.attname for field in _read(rows.model, changes)].index("id")]

    def _chunk(self, rows: QuerySet[Any], **changes: Any) -> list[list[Any]]:
        """Plain SQL, because the ORM would stamp `auto_now` fields with the present."""
        scratch, meta, read = connections[DEFAULT_DB_ALIAS], rows.model._meta, _read(rows.model, changes)
        if _has(rows.model, "tenant"):
            changes["tenant_id"] = self.tenant.pk
        converted = [(n, field) for n, field in enumerate(read) if not isinstance(field, PLAIN)]
        names = [field.attname for field in read]
        columns = ", ".join(f'"{name}"' for name in (*names, *changes))
        places = ", ".join(["%s"] * len(meta.concrete_fields))
        statement = f"INSERT OR IGNORE INTO {meta.db_table} ({columns}) VALUES ({places})"
        with self.live():
            self._alive()
            chunk = list(map(list, rows.values_list(*names)))
        for row in chunk:
            for n, field in converted:
                row[n] = field.get_db_prep_save(row[n], scratch)
        with transaction.atomic():
            sql.each(statement, [(*row, *changes.values()) for row in chunk])
        return chunk


def _read(model: type[Model], changes: Collection[str]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if field.attname not in (*changes, "tenant_id")]
