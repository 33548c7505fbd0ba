"""Removes what the estate has not shown for months: shapes, signatures, addresses, subjects and rules.

These outlast their episodes, so that a monthly or quarterly job is still known when it runs again.
"""

from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet

from triage.engine.policy import LONGEST
from triage.engine.shapes import key
from triage.engine.words import DAY
from triage.models import (
    AccountName,
    Activity,
    AddressLease,
    Episode,
    Host,
    HostAlias,
    Posture,
    Rule,
    Sighting,
    Signature,
)
from triage.models.events import Event
from triage.models.pruning import Pruning
from triage.operations import expiry
from triage.operations.expiry import Expiry
from triage.store import clock, sql
from triage.store.hosts import LISTED

DAYS = 70  # from when its last episode may go
YEAR = 365  # the same, for a rule on a subject that stays


def note_what_is_seen(expired: Expiry) -> None:
    """Call it before episodes are removed. It is done here, so that ingest pays nothing for it."""
    tenant = expired.tenant
    _date_sightings(expired)
    for rows, used in _uses(expired):
        seen_again = rows.filter(used, idle_since__isnull=False)
        expiry.in_batches(tenant, seen_again, lambda batch: batch.update(idle_since=None))


def remove(expired: Expiry) -> None:
    tenant, today = expired.tenant, expired.day
    before = today - DAYS
    for rows, used in _uses(expired):
        expiry.in_batches(
            tenant, rows.filter(~used, idle_since=None), lambda batch: batch.update(idle_since=today)
        )
        expiry.delete(tenant, rows.filter(~used, idle_since__lt=before))
    sightings = Sighting.objects.filter(tenant=tenant)
    expiry.in_batches(tenant, sightings.filter(last_day=None), lambda batch: batch.update(last_day=today))
    unseen = Q(last_day__lt=today - YEAR) | (Q(last_day__lt=before) & ~Q(shape=0))
    expiry.delete(tenant, sightings.filter(unseen))
    expiry.delete(tenant, Posture.objects.filter(tenant=tenant, failing=False, last_seen__lt=before * DAY))
    expiry.in_batches(tenant, AddressLease.objects.filter(tenant=tenant, end__lt=before * DAY), _end_leases)
    expiry.delete(tenant, _unused_rules(expired))


def _uses(expired: Expiry) -> list[tuple[QuerySet[Any], Q]]:
    """Signatures and subjects, each with what keeps one."""
    tenant, own = expired.tenant, OuterRef("pk")
    keeping = (
        Episode.objects.filter(host=own),
        Episode.objects.filter(account=own),
        Event.objects.filter(host=own),
        Signature.objects.filter(host=own, held_since__isnull=False),
        HostAlias.objects.filter(host=own, value__startswith=LISTED),
        AccountName.objects.filter(account=own, kind=AccountName.Kind.LISTED),
    )
    host_used = Q(*map(Exists, keeping), _connector=Q.OR)
    signature_used = Q(Exists(Episode.objects.filter(signature=own))) | Q(held_since__isnull=False)
    return [
        (Signature.objects.filter(tenant=tenant), signature_used),
        (Host.objects.filter(tenant=tenant), host_used),
    ]


def _unused_rules(expired: Expiry) -> QuerySet[Rule]:
    unused = (
        ~Exists(model.objects.filter(rule=OuterRef("pk")))
        for model in (Sighting, Signature, Episode, Activity)
    )
    return Rule.objects.filter(*unused, tenant=expired.tenant, formerly__isnull=True)


def _date_sightings(expired: Expiry) -> None:
    """Each episode is read once, or on two days if it was still going on."""
    tenant = expired.tenant
    undated = Episode.objects.filter(tenant=tenant, pk__gt=Pruning.objects.get(tenant=tenant).dated)
    present = clock.present(tenant.pk) or 0
    bounds = undated.aggregate(
        last=Max("pk"), going_on=Min("pk", filter=Q(end__range=(present - LONGEST, present)))
    )
    for ids in expiry.batches(list(undated.values_list("pk", flat=True))):
        with transaction.atomic():
            sql.lock_alerts(tenant.pk)
            seen = {}
            rows = (
                Episode.objects.filter(pk__in=ids)
                .order_by("end")
                .values_list("rule", "host", "start", "end", "profile")
            )
            for rule, host, start, end, profile in rows:
                for shape in (0, *map(key, profile.get("shapes", ()))):
                    seen[rule, shape, host] = (start, int(min(end, present) // DAY))
            sql.upsert(
                "triage_sighting",
                "tenant_id, rule_id, shape, host_id, first_seen, last_day",
                [(tenant.pk, *sighting, *when) for sighting, when in seen.items()],
                """(rule_id, shape, host_id) DO UPDATE SET last_day = excluded.last_day
                WHERE triage_sighting.last_day IS NULL OR triage_sighting.last_day < excluded.last_day""",
            )
    if bounds["last"]:
        Pruning.objects.filter(tenant=tenant).update(
            dated=bounds["going_on"] - 1 if bounds["going_on"] else bounds["last"]
        )


def _end_leases(leases: QuerySet[AddressLease]) -> None:
    """A host that has a name is no longer known by an address that it gave up."""
    own = {"host": OuterRef("host")}
    ended = leases.filter(address=OuterRef("value"), **own)
    held = AddressLease.objects.filter(tenant=OuterRef("tenant"), address=OuterRef("value"), **own)
    named = HostAlias.objects.filter(**own).exclude(kind=HostAlias.Kind.ADDRESS)
    aliases = HostAlias.objects.filter(host__in=leases.values("host"), kind=HostAlias.Kind.ADDRESS)
    given_up = list(aliases.filter(Exists(ended), Exists(named)).values_list("pk", flat=True))
    leases.delete()
    HostAlias.objects.filter(~Exists(held), pk__in=given_up).delete()
