"""Investigates what is due, in the order of the alerts' own times."""

from collections.abc import Callable, Sequence

from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine.investigation import Finding
from triage.engine.tables import Tables
from triage.evidence import actor, nearby
from triage.evidence.burst import FLOOD_ALERTS
from triage.evidence.past import AFTERMATH
from triage.evidence.subject import Subject, due_subjects, subjects
from triage.models import Episode
from triage.services import debates, digest, linking, tables
from triage.services.investigator import Investigator
from triage.store import ledgers, sql, verdicts
from triage.store.alerts import SETTLE

BATCH = 500  # small enough that other writers wait well under a second


def due(tenant: Tenant) -> QuerySet[Episode]:
    return Episode.objects.filter(tenant=tenant, due_at__isnull=False)


def tenants_with_due_episodes() -> list[Tenant]:
    waiting = Episode.objects.filter(tenant=OuterRef("pk"), due_at__isnull=False)
    return list(Tenant.objects.filter(Exists(waiting)).order_by("pk"))


def make_due(episodes: QuerySet[Episode], because: str, as_of: float = 0) -> int:
    """Asks for another investigation. `because` completes "investigated because …"."""
    instant = Greatest(F("end") + SETTLE, Coalesce("due_at", 0.0), Value(float(as_of)))
    return episodes.update(due_at=instant, due_because=because)


def investigate_all(tenant: Tenant, on_batch: Callable[[int], object] | None = None) -> int:
    total = 0
    while done := investigate_due(tenant):
        total += done
        if on_batch:
            on_batch(done)
    return total


@transaction.atomic
def investigate_due(
    tenant: Tenant,
    debate: bool = True,
    counted: Tables | None = None,
    investigator: Investigator | None = None,
) -> int:
    """One batch, in one transaction: if the process dies, the episodes are simply still due."""
    sql.lock_tenant(tenant.pk)
    batch = due_subjects(tenant.pk, BATCH)
    if not batch:
        return 0
    now = timezone.now()
    investigator = investigator or Investigator(tenant, now, counted=counted)
    tables.keep(tenant, investigator.tables)
    held: dict[int, float] = {}
    findings = []
    for subject in batch:
        if subject.held_since is None:
            subject.held_since = held.get(subject.signature_id)
        findings.append(finding := investigator.investigate(subject))
        if finding.decision.strong and subject.held_since is None:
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
    _reopen(tenant, pairs)
    for episodes, because, as_of in digest.overtaken(tenant, pairs):
        make_due(episodes, because, as_of)
    if debate:
        debates.queue(tenant, ids)
    return len(batch)


def _reopen(tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]) -> None:
    """Looks again at dismissals that were made before something that bears on them was known."""
    bearing = []
    for subject, finding in pairs:
        if finding.decision.strong:
            flood = subject.alerts >= FLOOD_ALERTS
            after = nearby.AFTER_A_FLOOD if flood else nearby.CLOSE
            same = (
                Q(host=subject.host_id) | Q(actor=subject.actor) if subject.actor else Q(host=subject.host_id)
            )
            scope = Q(start__lte=subject.end + after) | same & Q(start__lte=subject.end + AFTERMATH)
            bearing.append((subject, scope))
        elif finding.decision.disposition != "dismiss" and subject.rule_debut == subject.start:
            bearing.append((subject, Q(host=subject.host_id, start__lte=subject.start + nearby.CLOSE)))
    if not bearing:
        return
    dismissed = Episode.objects.filter(tenant=tenant, disposition="dismiss", due_at=None)
    judged_at = {subject.id: position for position, (subject, _) in enumerate(pairs)}
    candidates: dict[int, float] = {}
    for subject, scope in bearing:
        since = subject.start - nearby.CLOSE
        near = dismissed.filter(scope, end__range=(since, subject.end + 3 * AFTERMATH))
        for pk in near.values_list("pk", flat=True):
            # One judged later in this batch has already seen it, unless that lay in its future.
            later = judged_at.get(pk, -1) > judged_at[subject.id]
            if not later:
                candidates[pk] = max(subject.as_of, candidates.get(pk, 0))
    for other in subjects(tenant.pk, candidates, max(candidates.values(), default=0)) if candidates else ():
        other.as_of = max(candidates[other.id], other.end)
        results = [nearby.run(other), *([actor.run(other)] if actor.escalation_by(other) else [])]
        if any(result.marks for result in results):
            make_due(dismissed.filter(pk=other.id), "something that bears on it happened nearby", other.as_of)
