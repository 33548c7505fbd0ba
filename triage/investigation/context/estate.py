"""What the estate's records say of an episode: its asset, planned work, indicators and the internet."""

from collections.abc import Callable
from datetime import datetime
from functools import lru_cache

from django.db import connection

from aisoc.tenancy.models import Tenant
from triage.engine import attempts
from triage.engine.gate import AUTHORISED_SCAN
from triage.engine.ledger import Ledger
from triage.engine.policy import MEMORY, Mark, Means
from triage.engine.words import clip, listing, when
from triage.evidence.past import Past
from triage.evidence.subject import Adviser, Subject
from triage.investigation.context import indicators
from triage.investigation.context.internet import Internet
from triage.investigation.context.inventory import Inventory, within
from triage.models.estate import (
    Asset,
    AuthorisedScan,
    ChangeWindow,
    HomeNetwork,
    Indicator,
    KnownGood,
    Period,
    Record,
)
from triage.store import sql

MODELS: tuple[type[Record], ...] = (Asset, ChangeWindow, AuthorisedScan, Indicator, HomeNetwork)
EXPOSURES = {"internet": "It faces the internet.", "internal": "It is not meant to face the internet."}


def source(tenant: Tenant, knowledge_as_of: datetime) -> Adviser:
    """With no records it makes one query, and more only for episodes with failures or public addresses."""
    # A replay keeps one adviser for many batches, and what was read for one is stale in the next.
    internet_for = lru_cache(1)(lambda past: Internet(Inventory(tenant.pk, knowledge_as_of, past), past))
    recorded = records(tenant, knowledge_as_of, lambda past: internet_for(past).inventory)

    def advise(subject: Subject, ledger: Ledger) -> None:
        if recorded:
            recorded(subject, ledger)
            if any(entry.role == AUTHORISED_SCAN and Mark.CLEARED in entry.marks for entry in ledger):
                return
        internet_for(subject.past).advise(subject, ledger)

    return advise


def records(
    tenant: Tenant, knowledge_as_of: datetime, inventory_for: Callable[[Past], Inventory] | None = None
) -> Adviser | None:
    """As `source`, without the internet."""
    if not (kept := sql.in_use(tenant.pk, MODELS)):
        return None
    listed = indicators.adviser(tenant.pk, knowledge_as_of) if Indicator in kept else None
    inventory_of = inventory_for or lru_cache(1)(lambda past: Inventory(tenant.pk, knowledge_as_of))

    @lru_cache(2)
    def periods(model: type[Period], past: Past) -> list[Period]:
        rows = model.known(tenant.pk, knowledge_as_of).order_by("-start")
        return list(rows.filter(start__lte=past.until + MEMORY, end__gte=past.since - MEMORY))

    def advise(subject: Subject, ledger: Ledger) -> None:
        inventory = inventory_of(subject.past)
        if Asset in kept and (asset := inventory.asset(subject.host_id)):
            _describe(asset, ledger)
        if listed:
            listed(subject, ledger)
        if AuthorisedScan in kept and _authorise(
            subject, ledger, periods(AuthorisedScan, subject.past), inventory
        ):
            return
        if ChangeWindow in kept:
            _plan(subject, ledger, periods(ChangeWindow, subject.past), inventory)

    return advise


def edition(tenant: Tenant, as_of: datetime) -> list[sql.Row]:
    """Changes with the records that tell which hosts are exposed, and which addresses are public."""
    known = "tenant_id = %s AND known_at <= %s AND (retired_at IS NULL OR retired_at > %s)"
    tables = [f"SELECT count(*), max(id) FROM {m._meta.db_table} WHERE {known}" for m in (Asset, HomeNetwork)]
    instant = connection.ops.adapt_datetimefield_value(as_of)
    return sql.rows(" UNION ALL ".join(tables), *[tenant.pk, instant, instant] * len(tables))


def census(tenant: Tenant, as_of: datetime) -> dict[str, int]:
    models: list[type[Record]] = [*MODELS, KnownGood]
    return {
        "kept": sum(model.known(tenant.pk, as_of).count() for model in models),
        "dropped": sum(model.known(tenant.pk).filter(known_at__gt=as_of).count() for model in models),
        "undated": 0,
    }


def _describe(asset: Asset, ledger: Ledger) -> None:
    roles = f"The inventory lists {asset.name} as: {', '.join(asset.roles[:8])}." if asset.roles else ""
    matters = asset.criticality and f"Its criticality is rated {asset.criticality}."
    if said := " ".join(filter(None, (roles, EXPOSURES.get(asset.exposure), matters, asset.note))):
        facts = {"asset": asset.name, "roles": asset.roles[:20], "exposure": asset.exposure}
        ledger.append("context", "asset", said, facts=facts, record=asset.pk)


def _during(subject: Subject, period: Period, inventory: Inventory) -> bool:
    whole = period.start <= subject.start and subject.end <= period.end
    return whole and inventory.covers(period.hosts, subject.host_id)


def _named(period: Period) -> str:
    return f"“{clip(period.name, 120)}” ({when(period.start)} to {when(period.end)})"


def _authorise(subject: Subject, ledger: Ledger, scans: list[Period], inventory: Inventory) -> bool:
    own = [scan for scan in scans if isinstance(scan, AuthorisedScan) and within(subject.actor, scan.sources)]
    if not own:
        return False
    scanning = attempts.is_scanning(subject.profile, subject.title)
    running = next((scan for scan in own if _during(subject, scan, inventory)), None)
    if running and scanning:
        text = f"This is scanning from {subject.actor}, within the authorised scan {_named(running)}."
        ledger.append("context", "authorised_scan", text, marks=Means.AUTHORISED_SCAN, record=running.pk)
        return True
    if running:
        text = f"{subject.actor} may scan under {_named(running)}, but that explains only scanning."
        ledger.append("context", "authorised_scan", text, record=running.pk)
    elif scanning:
        # Or the authorised runs would have made this one look routine.
        nearest = min(own, key=lambda scan: abs(scan.start - subject.start))
        text = f"{subject.actor} is scanning outside the time or the hosts of {_named(nearest)}."
        ledger.append("context", "authorised_scan", text, marks=Means.SCAN_OUT_OF_BOUNDS, record=nearest.pk)
    return False


def _plan(subject: Subject, ledger: Ledger, windows: list[Period], inventory: Inventory) -> None:
    for window in windows:
        if (
            isinstance(window, ChangeWindow)
            and _during(subject, window, inventory)
            and (not window.users or subject.actor in window.users)
            and not inventory.is_public(subject.actor)
        ):
            by = f", by {listing(window.users)}" if window.users else ""
            text = f"This falls in the change window {_named(window)} for {subject.host}{by}."
            ledger.append("context", "change_window", text, marks=Means.PLANNED, record=window.pk)
            return
