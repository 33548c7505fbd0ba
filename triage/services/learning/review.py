"""What a lead looks over: the priors, the verdicts that wait for confirmation, and the conflicts."""

from dataclasses import dataclass

from django.db.models import Count, QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.models import Episode, Feedback, Signature
from triage.services.learning import records
from triage.services.learning.deeds import Deed
from triage.services.learning.records import Judgement, Record

Episodes = QuerySet[Episode] | None


@dataclass
class Item:
    """A benign judgement, and how it stands."""

    signature: Signature
    judgement: Judgement
    confirmed_by: str = ""
    against: Judgement | None = None
    closed: int = 0  # the signature's episodes that a prior has closed

    @property
    def commands(self) -> list[str]:
        return self.judgement.deed.shapes if self.judgement.deed.commands else []


def priors(tenant: Tenant) -> list[Item]:
    """The latest live prior of each signature and set of commands."""
    now, latest = timezone.now(), {}
    for signature, record in _said(tenant, None):
        for prior in record.priors:
            if (j := prior.judgement).expires_at > now:
                latest[signature.pk, *(j.deed.shapes if j.deed.commands else ())] = Item(
                    signature, j, prior.confirmed_by
                )
    judged = records.known(tenant).values("episode__signature")
    cleared = Episode.objects.filter(tenant=tenant, signature__in=judged, investigation__gate_rule="cleared")
    closed = dict(cleared.values_list("signature").annotate(Count("pk")))
    for item in latest.values():
        item.closed = closed.get(item.signature.pk, 0)
    return _newest_first(list(latest.values()), None)


def behind(tenant: Tenant, row: Feedback) -> QuerySet[Feedback]:
    """Every benign verdict on the same activity, since with one withdrawn the next would make the prior."""
    signature = row.episode.signature_id
    said = records.of_signatures(tenant, [signature])[signature].judgements
    alike = [j.episode for j in said if row.deed and j.deed.overlaps(Deed(**row.deed))]
    return Feedback.objects.filter(tenant=tenant, episode__in=alike, verdict=Feedback.Verdict.BENIGN)


def unconfirmed(tenant: Tenant, episodes: Episodes = None) -> list[Item]:
    found = [Item(signature, j) for signature, record in _said(tenant, episodes) for j in record.waiting]
    return _newest_first(found, episodes)


def disputes(tenant: Tenant, episodes: Episodes = None) -> list[Item]:
    """For each hostile verdict that nobody has overruled, the latest benign one on the same activity."""
    found = {}
    for signature, record in _said(tenant, episodes):
        for hostile in record.unanswered:
            benign = [j for j in (*record.contradicted, *record.waiting) if j.deed.overlaps(hostile.deed)]
            # A lead who calls it an attack has settled the matter.
            if open_ := [j for j in benign if not (hostile.by_lead and hostile.id > j.id)]:
                found[open_[-1].id] = Item(signature, open_[-1], against=hostile)
    return _newest_first(list(found.values()), episodes)


def _said(tenant: Tenant, episodes: Episodes) -> list[tuple[Signature, Record]]:
    if episodes is None:
        live = (
            records.known(tenant)
            .filter(known_at__gt=timezone.now() - records.LIFE)
            .values("episode__signature")
        )
    else:
        live = episodes.values("signature")  # type: ignore[assignment]
    said = records.load(records.known(tenant).filter(episode__signature__in=live))
    signatures = Signature.objects.filter(tenant=tenant, pk__in=said).select_related("rule", "host")
    return [(signature, said[signature.pk]) for signature in signatures]


def _newest_first(items: list[Item], episodes: Episodes) -> list[Item]:
    now = timezone.now()
    items = [item for item in items if item.judgement.expires_at > now]
    if items and episodes is not None:
        wanted = set(episodes.values_list("pk", flat=True))
        items = [
            i for i in items if i.judgement.episode in wanted or (i.against and i.against.episode in wanted)
        ]
    return sorted(items, key=lambda item: -item.judgement.id)
