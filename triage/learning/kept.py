"""Keeps a tenant's judgements in memory once they are too many to read for every batch of triage."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from django.db.models import Count, Exists, Max, Sum, TextField
from django.db.models.functions import Cast

from aisoc.tenancy.models import Tenant
from triage.learning import records
from triage.learning.records import Judgement
from triage.learning.under_rule import UnderRule
from triage.models import Feedback
from triage.models.rebuilds import Rebuild
from triage.store.ids import listed

MANY = 500  # rows of feedback
TENANTS = 16

# A row's id, its episode's signature, which merging hosts changes, and its time, since SQLite gives
# the id of a row that was rolled back to another.
Key = tuple[int, int, str]


@dataclass(frozen=True)
class Reading:
    version: object = None
    rows: dict[Key, Judgement | None] = field(default_factory=dict)  # None for one that teaches nothing
    rules: dict[int, UnderRule] = field(default_factory=dict)


@dataclass
class Shelf:
    """A reading is replaced whole and never changed, so threads need no lock."""

    latest: Reading = field(default_factory=Reading)


@lru_cache(TENANTS)
def _shelf(tenant_id: int, created_at: datetime) -> Shelf:
    return Shelf()


def by_rule(tenant: Tenant, as_of: datetime | None = None) -> dict[int, UnderRule] | None:
    """All that stands. None if that is little, or if anything was said or withdrawn after the instant."""
    # A rebuild rewrites fingerprints, which nothing else does.
    every = Feedback.objects.filter(~Exists(Rebuild.objects.filter(tenant=tenant)), tenant=tenant)
    version = every.aggregate(
        rows=Count("pk"),
        last=Max("pk"),
        signatures=Sum("episode__signature"),
        withdrawn=Count("retired_at"),
        given_at=Max("known_at"),
        withdrawn_at=Max("retired_at"),
    )
    if version["rows"] < MANY:
        return None
    if as_of and any(at and at > as_of for at in (version["given_at"], version["withdrawn_at"])):
        return None
    shelf = _shelf(tenant.pk, tenant.created_at)
    reading = shelf.latest
    if reading.version != version:
        reading = shelf.latest = _read(tenant, version, reading)
    return reading.rules


def _read(tenant: Tenant, version: object, before: Reading) -> Reading:
    """Only the rows that are new. A rule that has none keeps what was worked out under it."""
    standing = records.known(tenant).order_by("known_at", "pk")
    keys = list(standing.values_list("pk", "episode__signature", Cast("known_at", TextField())))
    new = listed(key[0] for key in keys if key not in before.rows)
    fresh = {j.id: j for j in records.read(Feedback.objects.filter(tenant=tenant, pk__in=new))}
    rows = {key: fresh.get(key[0]) or before.rows.get(key) for key in keys}
    grouped = defaultdict(list)
    for judgement in filter(None, rows.values()):
        grouped[judgement.rule].append(judgement)
    rules = {
        rule: was if (was := before.rules.get(rule)) and was.judgements == said else UnderRule(said)
        for rule, said in grouped.items()
    }
    return Reading(version, rows, rules)
