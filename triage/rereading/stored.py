"""Finds the stored alerts that now read otherwise, a batch of episodes at a time."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import accumulate, islice, takewhile

from django.db import transaction

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from triage import due
from triage.engine.words import count
from triage.formats import Alert, Options, read_all
from triage.models import Episode, StoredAlert
from triage.models.alerts import HalfReadRecord
from triage.models.rebuilds import Rebuild
from triage.rereading.originals import Reader
from triage.rereading.refiling import Reading, Refiler
from triage.store import blocks, sql

EPISODES, ALERTS = 50, 2000  # in one transaction


@dataclass
class Reread:
    changed: int = 0  # stored alerts
    copies: int = 0  # what they gave that was stored already
    left: int = 0  # stored alerts that would change, in episodes that must stay as they are
    reached: int = 0  # the last episode, if time ran out

    def sentence(self) -> str:
        parts = [f"{count(self.changed, 'stored alert')} now read otherwise"]
        if self.copies:
            parts.append(f"{self.copies:,} turned out to be second copies, and were removed")
        if self.left:
            parts.append(
                f"{self.left:,} stay as they were, being partly pruned or copies that an analyst judged"
            )
        return "; ".join(parts) + "."


def read_again(caller: Caller, reader: Reader, after: int = 0, seconds: float | None = None) -> Reread:
    """Each batch is one transaction, and a second run changes nothing, so it may stop anywhere."""
    caller.require(Role.ADMIN)
    tenant, result, began = caller.tenant, Reread(), time.monotonic()
    if Rebuild.objects.filter(tenant=tenant).exists():
        raise Refused("The history is still being rebuilt after an upgrade. Try again once that is done.")
    while sizes := dict(islice(_episodes(tenant, reader, after), EPISODES)):
        fitting = len(list(takewhile(lambda total: total <= ALERTS, accumulate(sizes.values()))))
        ids = list(sizes)[: fitting or 1]
        if changed := _changed(tenant, ids, reader):  # most read as they did, and hold up no other writer
            _refile(tenant, list(changed), reader, result)
        after = ids[-1]
        if (
            seconds is not None
            and time.monotonic() - began > seconds
            and any(_episodes(tenant, reader, after))
        ):
            result.reached = after
            break
    if not result.reached:
        _forget_settled(tenant, reader.options)
    log_change(caller, "alerts.reread", tenant, changed=result.changed, copies=result.copies)
    if result.changed:
        due.wake()
    return result


def _episodes(tenant: Tenant, reader: Reader, after: int) -> Iterator[tuple[int, int]]:
    """Those of the reader's formats, each with its number of alerts."""
    episodes = Episode.objects.filter(tenant=tenant).order_by("pk")
    columns = ("pk", "alert_count", "rule__format", "profile")
    while rows := list(episodes.filter(pk__gt=after).values_list(*columns)[:EPISODES]):
        for pk, alerts, format_, profile in rows:
            if format_ in reader.formats or profile.get("sensor") in reader.formats:
                yield pk, alerts
        after = rows[-1][0]


def _changed(tenant: Tenant, episodes: Sequence[int], reader: Reader) -> dict[int, list[Reading]]:
    with transaction.atomic():
        sql.lock_alerts(tenant.pk)  # retention moves alerts to new blocks
        # By episode alone: given the tenant too, SQLite would walk all of its rows.
        rows = list(StoredAlert.objects.filter(episode__in=episodes).order_by("pk"))
        alerts = blocks.load(tenant, rows)
    found = defaultdict(list)
    for row, alert in zip(rows, alerts, strict=True):
        found[row.episode_id].append(Reading(row, alert, reader.again(alert)))
    return {pk: readings for pk, readings in found.items() if any(each.now for each in readings)}


@transaction.atomic
def _refile(tenant: Tenant, ids: Sequence[int], reader: Reader, result: Reread) -> None:
    sql.lock_tenant(tenant.pk)
    refiler = Refiler(tenant)
    for pk, readings in _changed(tenant, ids, reader).items():
        episode = Episode.objects.select_related("case").get(tenant=tenant, pk=pk)
        changed = sum(each.now is not None for each in readings)
        copies = refiler.refile(episode, readings) if len(readings) == episode.alert_count else None
        if copies is None:
            result.left += changed
        else:
            result.changed, result.copies = result.changed + changed, result.copies + copies


def _forget_settled(tenant: Tenant, options: Options) -> None:
    for example in HalfReadRecord.objects.filter(tenant=tenant):
        if all(isinstance(item, Alert) for item in read_all(BytesIO(example.original.encode()), options)):
            example.delete()
