"""Stores what a reader yields. Each batch is one transaction, so a file can be given again safely."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from django.db import transaction

from aisoc.tenancy.models import Tenant
from triage.fields.records import Alert, Found, HalfRead, PassedOver, Unreadable
from triage.intake import lateness, places, unread
from triage.intake.updates import Updates
from triage.store import sql
from triage.store.alerts import Identified, Writer, stored_episodes

BATCH = 5000
BATCH_CHARACTERS = 20_000_000
MOST_REPORTED = 1000
ODD = 0x9E3779B97F4A7C15  # spreads occurrence numbers over the 64 bits


@dataclass
class Ingested:
    accepted: int = 0
    duplicates: int = 0
    unreadable: int = 0
    rejected: list[Unreadable] = field(default_factory=list)  # the first of them; all are stored
    passed_over: int = 0  # records that are no alerts
    updated: int = 0  # of the duplicates, those that changed the stored alert
    half_read: list[HalfRead] = field(default_factory=list)

    @property
    def gave_nothing(self) -> bool:
        """No alert, whether new or not."""
        return not (self.accepted or self.duplicates)


def ingest(
    tenant: Tenant,
    records: Iterable[Found],
    source: str,
    placed: Callable[[int, int], object] | None = None,
    writing: Callable[[], AbstractContextManager[object]] = nullcontext,
    feed: int | None = None,
) -> Ingested:
    """`placed` is told each alert's record number and episode, whether it is new or not.

    `writing` surrounds each batch's writes, inside its transaction and the lock on alerts.
    `feed` is the id of the source that counts them, if one does.
    """
    result = Ingested()
    writer = Writer(tenant.pk)
    for batch in batches(tenant, records, source, result, feed):
        episodes = _store(writer, batch, result, writing)
        if placed:
            for identity, alert in batch:
                placed(alert.record, episodes[identity])
        batch.clear()  # or it would be held while the next is read
    return result


@transaction.atomic
def _store(
    writer: Writer,
    batch: list[Identified],
    result: Ingested,
    writing: Callable[[], AbstractContextManager[object]],
) -> dict[int, int]:
    """Returns each alert's episode, by identity."""
    tenant_id = writer.tenant_id
    sql.lock_alerts(tenant_id)
    episodes = stored_episodes(tenant_id, batch)
    updates = Updates(writer, batch, episodes)
    if fresh := updates.fresh:
        present = lateness.present_if_passed(tenant_id, fresh)
        with writing():
            episodes |= writer.write(fresh)
        if present:
            lateness.note(tenant_id, present, fresh, episodes)
    result.updated += updates.apply(episodes)
    result.accepted += len(fresh)
    result.duplicates += len(batch) - len(fresh)
    return episodes


def numbered(fingerprint: int, earlier: int) -> int:
    """The identity of a record that follows so many identical ones."""
    return (fingerprint + earlier * ODD + 2**63) % 2**64 - 2**63


def number_of(identity: int, fingerprint: int) -> int:
    """Undoes `numbered`. It is huge if the identity is not of that fingerprint."""
    return (identity - fingerprint) * pow(ODD, -1, 2**64) % 2**64


def batches(
    tenant: Tenant, records: Iterable[Found], source: str, result: Ingested, feed: int | None = None
) -> Iterator[list[Identified]]:
    """Gives each readable record its identity, and keeps the others for a later look."""
    occurrences: dict[int, int] = {}
    batch: list[Identified] = []
    rejected: list[Unreadable] = []
    keeper = unread.Keeper(tenant, source, feed)
    size, locate = 0, places.locator()
    for record in records:
        if isinstance(record, Alert):
            record.time = round(record.time * 1e6) / 1e6
            if locate:
                locate(record)
            earlier = occurrences[record.fingerprint] = occurrences.get(record.fingerprint, -1) + 1
            batch.append((numbered(record.fingerprint, earlier) if earlier else record.fingerprint, record))
        elif isinstance(record, Unreadable):
            rejected.append(record)
        elif isinstance(record, PassedOver):
            result.passed_over += record.count
        else:
            result.half_read.append(record)
        size += len(record.original)
        if len(batch) + len(rejected) >= BATCH or size >= BATCH_CHARACTERS:
            _keep(keeper, rejected, result)
            if batch:
                yield batch
            batch, rejected, size = [], [], 0
    _keep(keeper, rejected, result)
    keeper.note(result.half_read)
    if batch:
        yield batch


def _keep(keeper: unread.Keeper, rejected: list[Unreadable], result: Ingested) -> None:
    result.unreadable += len(rejected)
    result.rejected += rejected[: MOST_REPORTED - len(result.rejected)]
    keeper.keep(rejected)
