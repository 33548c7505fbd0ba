"""Brings holds and verdicts into line once feedback or memory has changed. Callers hold the tenant's lock."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from kb.models import Statement
from triage.due import Cause, make_due, wake
from triage.engine.policy import AFTER_A_FLOOD, AFTERMATH, AT_ONCE, FLOOD_ALERTS
from triage.evidence.subject import subjects
from triage.intake.backfill import without_backfill
from triage.investigation.investigator import Investigator
from triage.learning import holds, memory, records, statements
from triage.learning.fingerprints import Fingerprint
from triage.learning.precedents import Precedents
from triage.learning.records import Verdict
from triage.models import Case, Disposition, Episode, Feedback
from triage.models.recordings import RecordingPart
from triage.models.stories import Story
from triage.store import sql
from triage.store.ids import listed

Kind = RecordingPart.Kind


class Task(NamedTuple):
    """Something that follows from feedback. Finding it only reads, so it can be done later and in parts."""

    kind: Kind
    ids: Collection[int]  # of signatures for `HOLDS`, else of episodes
    because: Cause


def carry_out(tenant: Tenant, task: Task) -> set[int]:
    """Returns the episodes in the queue that are now due, and will be closed."""
    if not task.ids:
        return set()
    if task.kind in (Kind.CLOSE, Kind.RELEASE):
        return close_if_explained(tenant, task.ids, task.because)
    if task.kind == Kind.HOLDS:
        holds.renew(tenant, Precedents(tenant), task.ids)
    elif task.kind == Kind.REDO:
        _redo(Episode.objects.filter(tenant=tenant, pk__in=listed(task.ids)), task.because)
    else:
        for found in tried_out(tenant, task):
            carry_out(tenant, found)
    return set()


def tried_out(tenant: Tenant, task: Task) -> list[Task]:
    """What is left to write of a task to close or reopen, once its episodes are investigated on trial."""
    pairs = Investigator(tenant, timezone.now()).findings(subjects(tenant.pk, task.ids))
    dismissed = {
        s.id: s.strong for s, finding in pairs if finding.decision.disposition == Disposition.DISMISS
    }
    if task.kind == Kind.REOPEN:
        return [Task(Kind.REDO, [s.id for s, _ in pairs if s.id not in dismissed], task.because)]
    return [
        Task(Kind.REDO, [pk for pk, strong in dismissed.items() if not strong], task.because),
        Task(Kind.RELEASE, [pk for pk, strong in dismissed.items() if strong], task.because),
    ]


def of_verdicts(tenant: Tenant, rows: Sequence[Feedback]) -> set[int]:
    """Returns the repeats in the queue that are now due, and will be closed."""
    return {pk for task in after_verdicts(tenant, rows) for pk in carry_out(tenant, task)}


def after_verdicts(tenant: Tenant, rows: Sequence[Feedback]) -> Iterator[Task]:
    if not rows:
        return
    now, said = timezone.now(), Precedents(tenant)
    own = Feedback.objects.filter(
        tenant=tenant,
        episode__in=listed(row.episode_id for row in rows),
        author=rows[0].author,
        retired_at=None,
    )
    replaced = with_episodes(own.exclude(verdict=rows[0].verdict, reason=rows[0].reason))
    yield Task(Kind.HOLDS, holds.touched(tenant, said, [*rows, *replaced]), Cause.VERDICT_CHANGED)
    yield from _look_again(tenant, replaced, Cause.VERDICT_CHANGED)
    if hostile := [row for row in rows if row.verdict in records.HOSTILE]:
        yield from _contradict(tenant, said, hostile)
    waiting = _like(unjudged(tenant), [row for row in rows if row.verdict == Verdict.BENIGN])
    yield Task(Kind.CLOSE, [e.pk for e in waiting if said.clearing(e, now)], Cause.SAME_CLEARED)


def with_episodes(rows: QuerySet[Feedback]) -> list[Feedback]:
    return list(rows.select_related("episode").defer("note", "outcomes", "episode__profile"))


def of_gathered(tenant: Tenant, rows: Sequence[Feedback]) -> None:
    """A case of unrelated things may stay open for days, and must not keep what was cleared in it."""
    benign = [row.episode_id for row in rows if row.verdict == Verdict.BENIGN]
    waiting = Episode.objects.filter(tenant=tenant, pk__in=benign, case__status__in=Case.ACTIVE)
    gathered = waiting.exclude(case__gathers="").values_list("pk", flat=True)
    close_if_explained(tenant, gathered, Cause.CLEARED)


def still_queued(tenant: Tenant, cleared: Iterable[int]) -> Task:
    """A case that still holds something else stays open, and must not keep what was cleared."""
    waiting = Episode.objects.filter(tenant=tenant, pk__in=listed(cleared), case__status__in=Case.ACTIVE)
    return Task(Kind.CLOSE, _ids(waiting), Cause.CLEARED)


def _contradict(tenant: Tenant, said: Precedents, hostile: Sequence[Feedback]) -> Iterator[Task]:
    doubted = {j.id for row in hostile for j in said.record(row.episode).contradicted}
    doubted |= {j.id for j in said.alike(hostile)}
    contradicted = with_episodes(Feedback.objects.filter(tenant=tenant, pk__in=listed(doubted)))
    yield from _look_again(tenant, contradicted, Cause.VERDICT_CONTRADICTED)
    now, ids = timezone.now(), {row.pk for row in hostile}
    for remembered in statements.in_brief(tenant, statements.known(tenant, now), now):
        if any(row.pk in ids for row in remembered.against):
            yield Task(Kind.REDO, _ids(_closed_with(remembered.statement)), Cause.STATEMENT_CONTRADICTED)


def of_retraction(tenant: Tenant, rows: Sequence[Feedback]) -> None:
    for task in after_retraction(tenant, rows):
        carry_out(tenant, task)


def after_retraction(tenant: Tenant, rows: Sequence[Feedback]) -> Iterator[Task]:
    yield Task(Kind.HOLDS, holds.touched(tenant, Precedents(tenant), rows), Cause.VERDICT_WITHDRAWN)
    yield from _look_again(tenant, rows, Cause.VERDICT_WITHDRAWN)
    held = _like(unjudged(tenant), [row for row in rows if row.verdict in records.HOSTILE])
    yield Task(Kind.CLOSE, [episode.pk for episode in held], Cause.ATTACK_WITHDRAWN)


def _like(episodes: QuerySet[Episode], rows: Sequence[Feedback]) -> Iterator[Episode]:
    """Those of the signature of one of these verdicts, or with one of its behaviours."""
    signatures = {row.episode.signature_id for row in rows}
    done = {(row.episode.rule_id, each) for row in rows for each in row.deed.get("behaviours", ())}
    near = episodes.filter(Q(signature__in=listed(signatures)) | Q(rule__in={rule for rule, _ in done}))
    return (
        e
        for e in (near.iterator() if rows else ())
        if e.signature_id in signatures
        or any((e.rule_id, each) in done for each in Fingerprint.of(e).behaviours)
    )


def _ids(episodes: QuerySet[Episode]) -> set[int]:
    return set(episodes.values_list("pk", flat=True))


@transaction.atomic
def retire(caller: Caller, statement: Statement) -> int:
    """Returns how many dismissals that were given the statement will be investigated again."""
    caller.require(Role.LEAD)
    sql.lock_tenant(caller.tenant.pk)
    standing = Statement.objects.filter(tenant=caller.tenant, pk=statement.pk, retired_at=None)
    if not standing.update(retired_at=timezone.now(), retired_by=caller.name):
        return 0
    log_change(caller, "memory.retire", f"statement {statement.pk}")
    return _redo(_closed_with(statement), Cause.STATEMENT_RETIRED)


@transaction.atomic
def of_backfill(tenant: Tenant) -> int:
    """What was kept only for being new may be explained by the history that has come in."""
    sql.lock_tenant(tenant.pk)
    new = without_backfill(unjudged(tenant)).filter(
        investigation__gate_rule__in=("unexplained", "doubt", "held", "story")
    )
    return len(close_if_explained(tenant, new.values_list("pk", flat=True), Cause.BACKFILLED))


def unjudged(tenant: Tenant) -> QuerySet[Episode]:
    """Episodes in the queue on which nobody has given a verdict."""
    queued = Episode.objects.filter(tenant=tenant, case__status__in=Case.ACTIVE)
    return queued.filter(~Exists(Feedback.objects.filter(episode=OuterRef("pk"), retired_at=None)))


def close_if_explained(tenant: Tenant, episodes: Iterable[int], because: Cause) -> set[int]:
    """Makes due only those that would now be dismissed, so the rest do not change under a reader."""
    found = subjects(tenant.pk, episodes)
    if not found:
        return set()
    pairs = Investigator(tenant, timezone.now()).findings(found)
    closing = {s.id for s, finding in pairs if finding.decision.disposition == Disposition.DISMISS}
    holds.release(tenant, [s for s, finding in pairs if s.strong and s.id in closing])
    _redo(Episode.objects.filter(tenant=tenant, pk__in=closing), because)
    return closing


def _redo(episodes: QuerySet[Episode], because: Cause) -> int:
    # One that is due already keeps its reason, which decides whether it may leave a resolved case.
    number = make_due(episodes.filter(due_at=None), because)
    if number:
        wake()
    return number


def _closed_with(statement: Statement) -> QuerySet[Episode]:
    given = memory.uses(statement)
    dismissed = Episode.objects.filter(tenant=statement.tenant_id, disposition=Disposition.DISMISS)
    return dismissed.filter(Q(investigation__in=given) | Q(investigation__parent__in=given))


def _look_again(tenant: Tenant, rows: Iterable[Feedback], because: Cause) -> Iterator[Task]:
    """At whatever these verdicts may have closed: by a prior, a released hold, memory or a lighter story."""
    benign = [row for row in rows if row.verdict == Verdict.BENIGN and row.deed]
    if not benign:
        return
    since: datetime = min(row.known_at for row in benign)
    dismissed = Episode.objects.filter(
        tenant=tenant, disposition=Disposition.DISMISS, investigation__knowledge_as_of__gte=since
    )
    for statement in Statement.objects.filter(
        tenant=tenant, pk__in={row.statement_id or 0 for row in benign}
    ):
        yield Task(Kind.REDO, _ids(_closed_with(statement)), because)
    cleared = {e.pk for e in _like(dismissed.filter(investigation__gate_rule="cleared"), benign)}
    yield Task(Kind.REDO, cleared, because)
    yield Task(Kind.REOPEN, _ids(dismissed.filter(_bearing(tenant, benign))) - cleared, because)


def _bearing(tenant: Tenant, benign: Sequence[Feedback]) -> Q:
    """What may have been dismissed because of these verdicts, though no prior closed it."""
    bearing = Q(signature__in=listed({row.episode.signature_id for row in benign}))
    rules = {row.episode.rule_id for row in benign}
    bearing |= Q(rule__in=rules) & (Q(investigation__gate_rule="known_scanning") | Q(story__isnull=False))
    # A story that was judged benign makes later ones of its kind, or of its lead, weigh less.
    told = Story.objects.filter(tenant=tenant, pk__in=listed({row.episode.story_id or 0 for row in benign}))
    bearing |= Q(story__combination__in=told.values("combination")) | Q(story__lead__in=told.values("lead"))
    # A cleared escalation no longer bore on its subject and actor, nor a cleared flood on any host.
    if overruled := [row.episode for row in benign if row.overrules]:
        start, end = min(e.start for e in overruled) - AT_ONCE, max(e.end for e in overruled)
        near = Q(host__in={e.host_id for e in overruled}) | Q(actor__in={e.actor for e in overruled} - {""})
        if any(e.alert_count >= FLOOD_ALERTS for e in overruled):
            near |= Q(start__lte=end + AFTER_A_FLOOD)
        bearing |= near & Q(end__gte=start, start__lte=end + AFTERMATH)
    return bearing
