"""Investigates what is due, in the order of the alerts' own times."""

from collections.abc import Callable

from django.db import connection, transaction
from django.db.models import Case, Exists, F, OuterRef, QuerySet, Value, When
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine.tables import Tables
from triage.evidence.subject import due_subjects
from triage.models import Episode
from triage.services import debates, digest, linking, reopening, tables
from triage.services.investigator import Investigator
from triage.store import ledgers, sql, verdicts
from triage.store.alerts import SETTLE
from triage.store.grouping import Cause

BATCH = 500  # small enough that other writers wait well under a second
FAST_LANE = 25


def due(tenant: Tenant) -> QuerySet[Episode]:
    return Episode.objects.filter(tenant=tenant, due_at__isnull=False)


def tenants_with_due_episodes() -> list[Tenant]:
    waiting = Episode.objects.filter(tenant=OuterRef("pk"), due_at__isnull=False)
    return list(Tenant.objects.filter(Exists(waiting)).order_by("pk"))


def make_due(episodes: QuerySet[Episode], because: str, as_of: float = 0) -> int:
    """Asks for another investigation. `because` completes "investigated because …"."""
    instant = Greatest(F("end") + SETTLE, Coalesce("due_at", 0.0), Value(float(as_of)))
    # These reasons take an episode out of a resolved case, so no other may replace them.
    changed = When(due_at__isnull=False, due_because__in=(Cause.CONTENT, Cause.GROWTH), then="due_because")
    return episodes.update(due_at=instant, due_because=Case(changed, default=Value(str(because))))


def investigate_all(tenant: Tenant, on_batch: Callable[[int], object] | None = None) -> int:
    total = 0
    while done := investigate_due(tenant):
        total += done
        if on_batch:
            on_batch(done)
    return total


def take_turn(tenant: Tenant) -> int:
    """A worker's turn. Behind a backlog, what has just arrived does not wait for all that came before."""
    behind = due(tenant)[BATCH : BATCH + 1].exists()
    return (investigate_due(tenant, newest=True) if behind else 0) + investigate_due(tenant)


@transaction.atomic
def investigate_due(
    tenant: Tenant,
    debate: bool = True,
    counted: Tables | None = None,
    investigator: Investigator | None = None,
    newest: bool = False,
) -> int:
    """One batch, in one transaction: if the process dies, the episodes are simply still due."""
    sql.lock_tenant(tenant.pk)
    batch = due_subjects(tenant.pk, FAST_LANE if newest else BATCH, newest)
    if not batch:
        return 0
    now = timezone.now()
    investigator = investigator or Investigator(tenant, now, counted=counted)
    tables.keep(tenant, investigator.tables)
    held: dict[int, float] = {}
    findings = []
    for subject in batch:
        subject.held_since = held.get(subject.signature_id, subject.held_since)
        findings.append(finding := investigator.investigate(subject))
        if finding.decision.strong and (subject.held_since is None or subject.start < subject.held_since):
            held[subject.signature_id] = subject.start

    pairs = list(zip(batch, findings, strict=True))
    ids = verdicts.write(
        tenant.pk,
        connection.ops.adapt_datetimefield_value(now),
        [(s.id, s.as_of, finding) for s, finding in pairs],
        held,
    )
    ledgers.insert(zip(ids, (finding.ledger for finding in findings), strict=True))
    linking.place(tenant, pairs)
    for episodes, because, as_of in (
        *reopening.overtaken(tenant, pairs),
        *reopening.repeats(tenant, held),
        *digest.overtaken(tenant, pairs),
    ):
        make_due(episodes, because, as_of)
    if debate:
        debates.queue(tenant, ids)
    return len(batch)
