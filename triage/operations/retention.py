"""Removes old alerts, events, ledgers and reports, and then has `forgetting` and `dormancy` do the rest."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from aisoc.locks import lock
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from triage.engine import policy
from triage.engine.words import DAY
from triage.models import (
    Block,
    Case,
    Episode,
    Feedback,
    Investigation,
    RejectedRecord,
    StoredAlert,
)
from triage.models.alerts import HalfReadRecord
from triage.models.estate import Indicator
from triage.models.evaluations import Replay, SkillBacktest
from triage.models.events import Event
from triage.models.packs import Pack
from triage.models.prevalence import Behaviour, CountedDay, Occurrence
from triage.models.pruning import Pruning
from triage.models.rebuilds import Rebuild
from triage.models.stories import Judgement, Reading, Story, StoryKey
from triage.operations import dormancy, expiry
from triage.operations.expiry import Expiry
from triage.operations.forgetting import Forgetting
from triage.store import blocks, clock, dictionaries, history, ledgers, mentions, sql, stories

# Each batch is one short transaction, so that ingest and triage go on meanwhile.
LEDGERS_A_BATCH = 500
BLOCKS_A_BATCH = 25
COUNTS_A_BATCH = 5000
EVIDENCE_REACH = 24 * 3600.0


@dataclass
class Pruned:
    alerts: int = 0
    ledgers: int = 0
    unreadable_records: int = 0
    events: int = 0
    reports: int = 0
    judgements: int = 0
    episodes: int = 0
    cases: int = 0


def prune_as_set(tenant: Tenant) -> None:
    if settings.AISOC_RETENTION_DAYS:
        prune(Caller(tenant, Role.ADMIN, "retention"), settings.AISOC_RETENTION_DAYS)


def forget_sessions(_: Tenant) -> None:
    """Django refuses an expired session, but never removes it. Sessions belong to no tenant."""
    Session.objects.filter(expire_date__lt=timezone.now()).delete()


def preview(tenant: Tenant, days: int) -> Pruned:
    expired = Expiry.of(tenant, days)
    cutoff, forgetting = expired.cutoff, Forgetting(expired)
    counts = (rows(tenant, cutoff).count() for rows in (_alerts, _ledgers, _unreadable))
    return replace(
        Pruned(*counts),
        events=_events(expired).count(),
        reports=sum(rows.count() for rows in _reports(tenant, cutoff)),
        judgements=Judgement.objects.filter(story__in=_stories(tenant, cutoff)).count(),
        episodes=forgetting.episodes().count(),
        cases=forgetting.cases().count(),
    )


def prune(caller: Caller, days: int) -> Pruned:
    tenant, pruned = caller.tenant, Pruned()
    with lock(f"retention-{tenant.pk}"):
        expired = Expiry.of(tenant, days)
        cutoff = expired.cutoff
        _record(expired)
        try:
            for ids in expiry.batches(
                list(_ledgers(tenant, cutoff).values_list("pk", flat=True)), LEDGERS_A_BATCH
            ):
                pruned.ledgers += _prune_ledgers(tenant, cutoff, ids)
            for ids in expiry.batches(
                list(_stories(tenant, cutoff).values_list("pk", flat=True)), LEDGERS_A_BATCH
            ):
                pruned.judgements += _prune_stories(tenant, cutoff, ids)
            _prune_prevalence(tenant, expired.day)
            pruned.alerts = _prune_records(tenant, _alerts(tenant, cutoff))
            pruned.events = _prune_records(tenant, _events(expired))
            pruned.unreadable_records = _unreadable(tenant, cutoff).delete()[0]
            Reading.objects.filter(tenant=tenant, made_at__lt=cutoff).delete()
            HalfReadRecord.objects.filter(tenant=tenant, received_at__lt=cutoff).delete()
            _delete(tenant, Indicator.objects.filter(tenant=tenant, retired_at__lt=cutoff).exclude(ref=""))
            pruned.reports = sum(rows.only("pk").delete()[0] for rows in _reports(tenant, cutoff))
            if not Rebuild.objects.filter(tenant=tenant).exists():  # an upgrade counts the history anew
                dormancy.note_what_is_seen(expired)
                pruned.episodes, pruned.cases = Forgetting(expired).run()
                dormancy.remove(expired)
            _prune_packs(tenant)
            # A dictionary that went before the episodes that need it would have them all written out.
            dictionaries.retire(tenant.pk, cutoff)
            mentions.forget_unused(tenant.pk)
        finally:
            if pruned != Pruned():
                log_change(caller, "retention.prune", f"older than {days} days", **asdict(pruned))
    return pruned


def _record(expired: Expiry) -> None:
    """First, so that whatever is missing is accounted for, wherever the work stops."""
    pruning, _ = Pruning.objects.get_or_create(tenant=expired.tenant)
    pruning.cutoff = max(expired.cutoff, pruning.cutoff or expired.cutoff)
    if expired.history_from > (history.first_time(expired.tenant.pk) or expired.history_from):
        pruning.history_from = max(pruning.history_from, expired.history_from)
    pruning.save()


def _alerts(tenant: Tenant, cutoff: datetime) -> QuerySet[StoredAlert]:
    # Asked row by row, so that a batch does not list every episode that ever expired.
    expired = expiry.episodes(tenant, cutoff).filter(pk=OuterRef("episode"))
    return StoredAlert.objects.filter(Exists(expired), tenant=tenant, time__lt=cutoff.timestamp())


def _events(expired: Expiry) -> QuerySet[Event]:
    tenant, cutoff = expired.tenant, expired.cutoff
    near = Episode.objects.filter(
        Q(due_at__isnull=False)
        | Q(case__status__in=Case.ACTIVE)
        | Q(investigation__knowledge_as_of__gte=cutoff),
        host=OuterRef("host"),
        end__range=(OuterRef("time") - EVIDENCE_REACH, OuterRef("time") + 2 * EVIDENCE_REACH),
    )
    old = Event.objects.filter(~Exists(near), tenant=tenant, time__lt=cutoff.timestamp())
    # A task or service may first raise an alert long after it was installed.
    return old.exclude(
        kind__in=(Event.Kind.TASK, Event.Kind.SERVICE), time__gte=(expired.day - dormancy.YEAR) * DAY
    )


def _ledgers(tenant: Tenant, cutoff: datetime) -> QuerySet[Investigation]:
    # A model is checked against analysts' verdicts by debating the ledgers that they saw.
    taught = Feedback.objects.filter(episode=OuterRef("pk"), retired_at=None)
    expired = expiry.episodes(tenant, cutoff).exclude(Exists(taught)).filter(pk=OuterRef("episode"))
    return Investigation.objects.filter(Exists(expired), tenant=tenant, pruned_at=None)


def _stories(tenant: Tenant, cutoff: datetime) -> QuerySet[Story]:
    expired = expiry.episodes(tenant, cutoff).filter(pk=OuterRef("pk"))
    needed = Episode.objects.filter(~Exists(expired), story=OuterRef("pk"))
    fresh = Judgement.objects.filter(story=OuterRef("pk"), made_at__gte=cutoff)
    return Story.objects.filter(~Exists(needed), ~Exists(fresh), tenant=tenant, judged__gt=0)


def _unreadable(tenant: Tenant, cutoff: datetime) -> QuerySet[RejectedRecord]:
    return RejectedRecord.objects.filter(tenant=tenant, received_at__lt=cutoff)


def _reports(tenant: Tenant, cutoff: datetime) -> list[QuerySet[Any]]:
    """A skill's last backtest stays until that version has long been retired: it is why it was activated."""
    old = Q(tenant=tenant, finished_at__lt=cutoff)
    later = SkillBacktest.objects.filter(version=OuterRef("version"), pk__gt=OuterRef("pk"))
    needless = Exists(later) | Q(version__retired_at__lt=cutoff)
    return [Replay.objects.filter(old), SkillBacktest.objects.filter(old, needless)]


@transaction.atomic
def _prune_ledgers(tenant: Tenant, cutoff: datetime, candidates: Sequence[int]) -> int:
    sql.lock_tenant(tenant.pk)
    ids = list(_ledgers(tenant, cutoff).filter(pk__in=candidates).values_list("pk", flat=True))
    ledgers.remove(tenant.pk, ids)
    return Investigation.objects.filter(pk__in=ids).update(pruned_at=timezone.now())


@transaction.atomic
def _prune_stories(tenant: Tenant, cutoff: datetime, candidates: Sequence[int]) -> int:
    """The count starts again, since a late alert may have such a story judged once more."""
    sql.lock_tenant(tenant.pk)
    ids = list(_stories(tenant, cutoff).filter(pk__in=candidates).values_list("pk", flat=True))
    Story.objects.filter(pk__in=ids).update(pruned_at=timezone.now(), judged=0, reading=None)
    # With a short retention, a new step may still be within reach of the story.
    reach = (clock.present(tenant.pk) or 0) - policy.SAME_THING
    StoryKey.objects.filter(story__in=ids, end__lt=reach).delete()
    return stories.remove_judgements(tenant.pk, ids)


def _prune_packs(tenant: Tenant) -> None:
    """A damaged pack cannot be written anew, so it goes whole after its last owner."""
    # Packs first: each is stored together with its owners, and one that has none never gets another.
    unused = set(Pack.objects.filter(tenant=tenant).values_list("pk", flat=True))
    for owners in (Investigation.objects.filter(tenant=tenant), Judgement.objects.filter(tenant=tenant)):
        unused.difference_update(owners.order_by().values_list("pack", flat=True).distinct())
    for ids in expiry.batches(sorted(unused)):
        Pack.objects.filter(tenant=tenant, pk__in=ids).delete()


def _prune_prevalence(tenant: Tenant, day: int) -> None:
    old = Occurrence.objects.filter(tenant=tenant, day__lt=day)
    for rule, its_day in list(old.values_list("rule", "day").distinct()):
        with transaction.atomic():
            sql.lock_alerts(tenant.pk)
            old.filter(rule=rule, day=its_day).delete()
    _delete(tenant, CountedDay.objects.filter(tenant=tenant, day__lt=day))
    # Occurrences have no index by behaviour, so they are read once, with ingest kept from adding to them.
    with transaction.atomic():
        sql.lock_alerts(tenant.pk)
        used = set(Occurrence.objects.filter(tenant=tenant).values_list("behaviour", flat=True).distinct())
        known = Behaviour.objects.filter(tenant=tenant).values_list("pk", "key")
        for ids in expiry.batches([pk for pk, key in known if key not in used], COUNTS_A_BATCH):
            Behaviour.objects.filter(pk__in=ids).delete()


def _delete(tenant: Tenant, rows: QuerySet[Any]) -> None:
    for ids in expiry.batches(list(rows.values_list("pk", flat=True)), COUNTS_A_BATCH):
        with transaction.atomic():
            sql.lock_alerts(tenant.pk)
            rows.model.objects.filter(pk__in=ids).delete()


def _prune_records(tenant: Tenant, expired: QuerySet[Any]) -> int:
    """Alerts or events, by block. A block's rows are found by its times, since `block` has no index."""
    sharing = expired.model.objects.filter(tenant=tenant, block__in=expired.values("block"))
    spans = sharing.values("block").annotate(first=Min("time"), last=Max("time")).order_by("first")
    batches = expiry.batches(list(spans.values_list("block", "first", "last")), BLOCKS_A_BATCH)
    return sum(_prune_blocks(tenant, expired, batch) for batch in batches)


@transaction.atomic
def _prune_blocks(tenant: Tenant, expired: QuerySet[Any], spans: Sequence[tuple[int, float, float]]) -> int:
    """Records that stay move to new blocks, so that nothing of an expired one lingers beside them."""
    sql.lock_tenant(tenant.pk)
    ids, firsts, lasts = zip(*spans, strict=True)
    # The spans were read before the lock. An alert that was read again since may have another time.
    times = [*firsts, *lasts, *blocks.times(tenant.pk, ids)]
    within = Q(tenant=tenant, time__range=(min(times), max(times)), block__in=ids)
    if expired.model is StoredAlert:
        expiry.tally(
            tenant, "alerts", ((at, 1) for at in expired.filter(within).values_list("time", flat=True))
        )
    removed = expired.filter(within).delete()[0]
    staying = list(expired.model.objects.filter(within).order_by("time"))
    places = blocks.write(tenant.pk, blocks.load(tenant, staying))
    sql.each(
        f"UPDATE {expired.model._meta.db_table} SET block_id = %s, position = %s WHERE id = %s",
        [(*place, record.pk) for place, record in zip(places, staying, strict=True)],
    )
    Block.objects.filter(tenant=tenant, pk__in=ids).only("pk").delete()
    return removed
