"""Which verdicts the model debates. A waiting debate is a pending row whose `reason` says why."""

import random
from collections.abc import Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Tenant
from aisoc.tenancy.services import log_change
from triage.models import Disposition, Episode, Investigation

ASKED = "Waiting for the model: an analyst asked for this debate."
LEADING = "Waiting for the model: this episode is among the first of its case."
SAMPLED = "Waiting for the model: this dismissal was drawn for a second look."
EVERY = "Waiting for the model."
MOST_SAMPLED = 20  # so that a slow model is never buried under dismissals


class NotDebatable(Exception):
    """Its text says why, for the analyst."""


def model_is_on() -> bool:
    return settings.AISOC_MODEL.lower() != "none"


def waiting(tenant: Tenant | None = None) -> QuerySet[Investigation]:
    """Debates that are pending or running; with no tenant, everyone's."""
    rows = Investigation.objects.exclude(status=Investigation.Status.DONE)
    return rows.filter(tenant=tenant) if tenant else rows


def queue(tenant: Tenant, investigation_ids: list[int]) -> None:
    """Queues debates on new counted verdicts. Call it once their episodes have joined their cases."""
    if not model_is_on() or settings.AISOC_DEBATE == "none" or not investigation_ids:
        return
    counted = Investigation.objects.filter(tenant=tenant, pk__in=investigation_ids)
    if settings.AISOC_DEBATE == "all":
        _add(tenant, investigation_ids, EVERY)
        return
    rows = list(counted.values_list("pk", "episode_id", "disposition", "episode__case_id"))
    dismissed = [(pk, episode) for pk, episode, disposition, _ in rows if disposition == Disposition.DISMISS]
    if drawn := [pk for pk, episode in dismissed if _drawn(episode)]:
        room = MOST_SAMPLED - waiting(tenant).filter(reason=SAMPLED).count()
        _add(tenant, drawn[: max(room, 0)], SAMPLED)
    if not settings.AISOC_DEBATE_PER_CASE:
        _add(tenant, [pk for pk, _, disposition, _ in rows if disposition != Disposition.DISMISS], EVERY)
    elif cases := {case for *_, case in rows if case}:
        leading = _leading(tenant, cases)
        overtaken = waiting(tenant).filter(reason=LEADING, attempts=0, episode__case__in=cases)
        overtaken.exclude(parent__in=leading).delete()
        _add(tenant, leading, LEADING)


@transaction.atomic
def request_debate(caller: Caller, episode: Episode) -> Investigation:
    """Puts a debate on this episode at the head of the queue, also when an earlier one failed."""
    if not model_is_on():
        raise NotDebatable("The model is turned off (AISOC_MODEL=none).")
    current = Episode.objects.select_for_update().get(tenant=caller.tenant, pk=episode.pk).investigation
    if current is None or current.pruned_at:
        raise NotDebatable("This episode has no ledger to debate.")
    counted = current.parent or current
    debate = waiting(caller.tenant).filter(parent=counted).first()
    if debate:
        waiting(caller.tenant).filter(pk=debate.pk).update(reason=ASKED)
    else:
        debate = _pending(counted, ASKED)
        debate.save()
    log_change(caller, "debate.request", f"episode {episode.pk}")
    return debate


def _drawn(episode_id: int) -> bool:
    # Seeded, so that the same input costs the same debates.
    return random.Random(episode_id).random() * 100 < settings.AISOC_DEBATE_AUDIT_PERCENT


def _leading(tenant: Tenant, cases: set[int]) -> list[int]:
    """The counted verdicts of each case's most urgent episodes, one for each rule and host."""
    episodes = (
        Episode.objects.filter(tenant=tenant, case__in=cases, investigation__isnull=False)
        # "escalate" sorts before "review". Ties go to the oldest, which was debated already.
        .exclude(disposition=Disposition.DISMISS)
        .order_by("disposition", "-strong", "-p_attack", "pk")
        .values_list("case_id", "rule_id", "host_id", "investigation_id", "investigation__parent_id")
    )
    chosen: dict[int, dict[tuple[int, int], int]] = {case: {} for case in cases}
    for case, rule, host, current, parent in episodes:
        if len(chosen[case]) < settings.AISOC_DEBATE_PER_CASE:
            chosen[case].setdefault((rule, host), parent or current)
    return [pk for leaders in chosen.values() for pk in leaders.values()]


def _add(tenant: Tenant, counted_ids: Iterable[int], reason: str) -> None:
    fresh = Investigation.objects.filter(tenant=tenant, pk__in=counted_ids, debates=None, pruned_at=None)
    Investigation.objects.bulk_create(_pending(counted, reason) for counted in fresh.order_by("pk"))


def _pending(counted: Investigation, reason: str) -> Investigation:
    return Investigation(
        tenant_id=counted.tenant_id,
        episode_id=counted.episode_id,
        parent=counted,
        status=Investigation.Status.PENDING,
        evidence_as_of=counted.evidence_as_of,
        knowledge_as_of=counted.knowledge_as_of,
        model=settings.AISOC_MODEL,
        reason=reason,
    )
