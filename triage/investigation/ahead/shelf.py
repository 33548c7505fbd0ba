"""Workers leave examinations for each other in PostgreSQL. SQLite's one writer would keep them waiting."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from aisoc.locks import lock
from aisoc.tenancy.models import Tenant
from triage.due import wake
from triage.investigation import examinations
from triage.investigation.ahead import sharing
from triage.models.jobs import Examined

FRESH = timedelta(minutes=1)


def is_used() -> bool:
    return connection.vendor == "postgresql"


def stock(tenant: Tenant) -> int:
    """Examines parts that no other worker has taken, and returns how many episodes that was."""
    waiting, parts = sharing.waiting(tenant, _examined(tenant)), set()
    with ExitStack() as locks:
        room = sharing.MOST
        for part, size in Counter(part for _, part in waiting).most_common():
            if room > 0 and locks.enter_context(lock(f"examine-{tenant.pk}-{part}", wait=False)):
                parts.add(part)
                room -= size
        done = _examined(tenant) if parts else set()  # their last holders may have finished since
        if ids := [pk for pk, part in waiting if part in parts and pk not in done][: sharing.MOST]:
            wake()  # there may be a part for one more worker
            parcels = sharing.examine(tenant, ids)
            Examined.objects.bulk_create(Examined(tenant=tenant, episodes=e, data=d) for e, d in parcels)
        return len(ids)


def _examined(tenant: Tenant) -> set[int]:
    fresh = Examined.objects.filter(tenant=tenant, made_at__gt=timezone.now() - FRESH)
    return {pk for episodes in fresh.values_list("episodes", flat=True) for pk in episodes}


def take(tenant: Tenant, ids: Sequence[int]) -> dict[int, bytes]:
    """What has been examined of a batch. Parcels that are used up or stale are thrown away."""
    batch, stale, shelf = set(ids), timezone.now() - FRESH, Examined.objects.filter(tenant=tenant)
    parcels = list(shelf.values_list("pk", "episodes", "made_at"))
    wanted = [pk for pk, episodes, made in parcels if made > stale and not batch.isdisjoint(episodes)]
    found: dict[int, bytes] = {}
    for data in shelf.filter(pk__in=wanted).order_by("pk").values_list("data", flat=True):
        found |= examinations.unpack(bytes(data))
    if spent := [pk for pk, episodes, made in parcels if made <= stale or episodes[-1] in batch]:
        shelf.filter(pk__in=spent).delete()
    return found
