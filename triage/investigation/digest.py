"""Keeps the daily digest true as later alerts change what is known of earlier ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from django.db.models import Q

from aisoc.tenancy.models import Tenant
from triage.due import Again, Cause
from triage.engine.investigation import Finding
from triage.engine.policy import FOLLOWS_WITHIN
from triage.engine.words import DAY
from triage.evidence.subject import Subject
from triage.investigation.context.internet import ROLE
from triage.models import Case, Episode, Mention
from triage.store import mentions
from triage.store.ids import listed


def overtaken(tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]) -> Iterator[Again]:
    """Given a batch that is in its cases, yields episodes to judge again, with why and as of when."""
    episodes = Episode.objects.filter(tenant=tenant)
    found_exposed: dict[int, float] = {}
    related: dict[int, float] = {}  # each with the instant as of which it did more
    for subject, finding in pairs:
        if finding.decision.disposition == "dismiss":
            continue
        for data in finding.ledger.by(ROLE):
            if "address" in data:
                # It may stand only in a command line, where the attempts' investigations would not find it.
                mentions.write(tenant.pk, [(subject.id, "address", data["address"])])
            if "related" in data:
                related |= {pk: max(subject.as_of, related.get(pk, 0)) for pk in data["related"]}
            if "exposed_since" in data and subject.start - data["exposed_since"] < DAY:
                found_exposed[subject.host_id] = data["exposed_since"]
    yield from _did_more(tenant, related)
    attempts = [subject for subject, found in pairs if found.decision.rule in ("digest", "known_scanning")]
    yield from _arrived_late(tenant, attempts)
    for host, since in found_exposed.items():
        before = episodes.filter(
            Q(case__status__in=Case.ACTIVE) | Q(investigation__gate_rule="benign_evidence"),
            host=host,
            end__range=(since - DAY, since),
            case__digest_day=None,
            investigation__evidence_as_of__lt=since,
        )
        yield before, Cause.EXPOSED, since


def _did_more(tenant: Tenant, related: Mapping[int, float]) -> Iterator[Again]:
    if not related:
        return
    unsettled = Episode.objects.filter(pk__in=listed(related)).exclude(disposition="escalate")
    instants = defaultdict(list)
    for pk in unsettled.exclude(investigation__gate_rule="cleared").values_list("pk", flat=True):
        instants[related[pk]].append(pk)
    for as_of, ids in instants.items():
        yield Episode.objects.filter(tenant=tenant, pk__in=ids), Cause.DID_MORE, as_of


def _arrived_late(tenant: Tenant, digested: Sequence[Subject]) -> Iterator[Again]:
    """Attempts that came in after what followed them had been judged, which lay in their future."""
    if not digested:
        return
    judged = Mention.objects.filter(
        tenant=tenant,
        value__in={subject.actor for subject in digested},
        episode__start__range=(min(s.as_of for s in digested), max(s.end for s in digested) + FOLLOWS_WITHIN),
        episode__due_at=None,
        episode__case__digest_day=None,
    )
    later: dict[str, list[float]] = defaultdict(list)
    for value, start in judged.values_list("value", "episode__start"):
        later[value].append(start)
    for subject in digested:
        if starts := [
            at for at in later[subject.actor] if subject.as_of < at <= subject.end + FOLLOWS_WITHIN
        ]:
            yield Episode.objects.filter(tenant=tenant, pk=subject.id), Cause.DID_MORE, max(starts)
