"""Keeps the daily digest true as later alerts change what is known of earlier ones."""

from collections.abc import Iterator, Sequence

from django.db.models import Q, QuerySet

from aisoc.tenancy.models import Tenant
from triage.engine.investigation import Finding
from triage.engine.words import DAY
from triage.evidence.subject import Subject
from triage.models import Case, Episode, Mention
from triage.services.context.internet import ROLE


def overtaken(
    tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]
) -> Iterator[tuple[QuerySet[Episode], str, float]]:
    """Given a batch that is in its cases, yields episodes to judge again, with why and as of when."""
    episodes = Episode.objects.filter(tenant=tenant)
    found_exposed: dict[int, float] = {}
    for subject, finding in pairs:
        if finding.decision.disposition == "dismiss":
            continue
        for data in (entry.data for entry in finding.ledger if entry.role == ROLE):
            if "address" in data:
                # It may stand only in a command line, where the attempts' investigations would not find it.
                Mention.objects.get_or_create(
                    tenant=tenant, episode_id=subject.id, kind="address", value=data["address"]
                )
            if "related" in data:
                quiet = Q(case__digest_day__isnull=False) | Q(disposition="dismiss")
                related = episodes.filter(quiet, pk__in=data["related"])
                related = related.exclude(investigation__gate_rule="cleared")
                yield related, "the same address did more", subject.as_of
            if "exposed_since" in data and subject.start - data["exposed_since"] < DAY:
                found_exposed[subject.host_id] = data["exposed_since"]
    for host, since in found_exposed.items():
        before = episodes.filter(
            host=host,
            end__range=(since - DAY, since),
            case__status__in=Case.ACTIVE,
            case__digest_day=None,
            investigation__evidence_as_of__lt=since,
        )
        yield before, "its host turned out to face the internet", since
