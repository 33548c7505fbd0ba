"""The one way in which a verdict takes effect, whether an investigation, a probe or a debate reached it."""

from collections.abc import Sequence
from datetime import datetime

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.case_debates import queue as case_queue
from triage.cases import reopening
from triage.debates import debate_queue
from triage.due import make_due
from triage.engine.gate import Decision
from triage.engine.investigation import Finding
from triage.engine.stories.step import RANK
from triage.evidence import steps
from triage.evidence.subject import Subject, subjects
from triage.investigation import digest
from triage.models import Episode, Investigation
from triage.readings import queue as reading_queue
from triage.store import ledgers, profiles, sql, stories, verdicts
from triage.store.verdicts import Judged, Standing, Written
from triage.stories import gathering, placing, scales
from triage.stories.building import StoryBuilder


def publish(
    tenant: Tenant,
    pairs: Sequence[tuple[Subject, Finding]],
    investigations: Sequence[int],
    builder: StoryBuilder,
    debate: bool,
    written: Sequence[Written] = (),
) -> None:
    """Makes stored investigations their episodes' verdicts, and does all that follows from that.

    Call it in a transaction, under the tenant's lock. `written` is for a batch's new ones.
    """
    _stand(tenant, pairs, investigations, builder, written)
    _follow(tenant, pairs, investigations, builder, debate)


def store_and_publish(
    tenant: Tenant,
    now: datetime,
    pairs: Sequence[tuple[Subject, Finding]],
    builder: StoryBuilder,
    debate: bool,
) -> None:
    """As `publish`, for a batch's findings. Their ledgers are compressed while it begins."""
    judged = [Judged(s.id, s.alerts, s.as_of, finding, profiles.updates(s.stored)) for s, finding in pairs]
    sql.lock_alerts(tenant.pk)
    with verdicts.inserting(tenant.pk, connection.ops.adapt_datetimefield_value(now), judged) as written:
        investigations = [each.investigation for each in written]
        _stand(tenant, pairs, investigations, builder, written)
    _follow(tenant, pairs, investigations, builder, debate)


def _stand(
    tenant: Tenant,
    pairs: Sequence[tuple[Subject, Finding]],
    investigations: Sequence[int],
    builder: StoryBuilder,
    written: Sequence[Written],
) -> None:
    stories.save(tenant.pk, builder.to_store, builder.new)
    standing = [_standing(*pair, pk, builder) for pair, pk in zip(pairs, investigations, strict=True)]
    verdicts.stand(standing, written)


def _follow(
    tenant: Tenant,
    pairs: Sequence[tuple[Subject, Finding]],
    investigations: Sequence[int],
    builder: StoryBuilder,
    debate: bool,
) -> None:
    stories.record(tenant.pk, timezone.now(), max(subject.as_of for subject, _ in pairs), builder.judged)
    held = verdicts.hold(
        {s.signature_id: s.start for s, f in reversed(pairs) if f.decision.strong and not _debated(f)}
    )
    placing.place(tenant, builder, pairs)
    reopening.contradict(tenant, {s.id: f.ledger for s, f in pairs if s.case_id and _alarming(f)})
    for episodes, because, instant in (
        *gathering.overtaken(tenant, builder, pairs),
        *reopening.repeats(tenant, held),
        *digest.overtaken(tenant, pairs),
    ):
        make_due(episodes, because, instant)
    if debate:
        reading_queue.add(tenant, builder.to_store)
        case_queue.add(tenant, builder.to_store)
        debate_queue.queue(tenant, list(investigations))


def _standing(subject: Subject, finding: Finding, investigation: int, builder: StoryBuilder) -> Standing:
    decision, story = finding.decision, builder.of.get(subject.id)
    if decision.disposition == "dismiss" and not (story or subject.strong):
        return Standing(subject.id, investigation, finding)
    # A model's word on direct evidence neither lifts the hold nor makes one.
    strong = subject.strong if subject.strong != decision.strong and _debated(finding) else decision.strong
    kept = decision.disposition != "dismiss" and decision.rule != "digest"
    serious = kept and (decision.disposition == "escalate" or subject.serious)
    heft = max((step.heft for step in story.steps if step.episode == subject.id), default=0) if story else 0
    return Standing(subject.id, investigation, finding, strong, serious, story.id if story else None, heft)


def _debated(finding: Finding) -> bool:
    return "authority" in finding.ledger.last.as_decision


def _alarming(finding: Finding) -> bool:
    return finding.decision.strong or _debated(finding)


@transaction.atomic
def publish_further(investigation: Investigation) -> bool:
    """For a debate or an analyst's probe. False if the episode has a newer verdict, which then stands."""
    tenant = investigation.tenant
    sql.lock_tenant(tenant.pk)
    episodes: QuerySet[Episode] = Episode.objects.filter(tenant=tenant, pk=investigation.episode_id)
    current = episodes.select_related("investigation").get().investigation
    ledger = ledgers.load(investigation)
    investigation.gate_rule = ledger.entries[-1].as_decision["rule"]
    investigation.save(update_fields=["gate_rule"])
    if current is None or investigation.parent_id not in (current.pk, current.parent_id):
        return False
    (subject,) = subjects(tenant.pk, [investigation.episode_id], investigation.evidence_as_of)
    subject.due_because = ""
    decision = Decision(investigation.disposition, investigation.gate_rule, investigation.reason)
    finding = Finding(ledger, decision, investigation.p_attack or 0, investigation.hypothesis)
    raised = RANK[decision.disposition] > RANK[subject.disposition] or (
        decision.strong and not subject.strong
    )
    step = steps.weighed(subject, ledger, decision) if raised else None
    builder = StoryBuilder(scales.current(tenant, timezone.now()), [subject], [step] if step else [])
    if step:
        builder.add_batch([(subject, step)])
    builder.finish(to_store=True)
    if not investigation.model:  # a counted verdict, so later debates and probes start from it
        investigation.parent = None
        investigation.save(update_fields=["parent"])
    publish(tenant, [(subject, finding)], [investigation.pk], builder, debate=not investigation.model)
    return True
