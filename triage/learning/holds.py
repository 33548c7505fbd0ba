"""A strong escalation holds its signature until a confirmed benign verdict clears it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.evidence.subject import Subject
from triage.learning.precedents import Precedents
from triage.models import Disposition, Episode, Feedback, Signature
from triage.store.ids import listed


def touched(tenant: Tenant, said: Precedents, changed: Sequence[Feedback]) -> set[int]:
    """Where these verdicts may move a hold: their signatures, and those judged for doing the same."""
    signatures = {row.episode.signature_id for row in changed} | {j.signature for j in said.alike(changed)}
    return set(_clearing(tenant, signatures).values_list("episode__signature", flat=True))


def _clearing(tenant: Tenant, signatures: Iterable[int]) -> QuerySet[Feedback]:
    ever = Feedback.objects.filter(tenant=tenant, episode__signature__in=listed(signatures))
    return ever.filter(Q(cleared_strong=True) | Q(cleared_hold__isnull=False))


def renew(tenant: Tenant, said: Precedents, signatures: Iterable[int]) -> None:
    """Lifts their holds or puts them back, by the verdicts that stand."""
    clearing = defaultdict(list)
    for row in _clearing(tenant, signatures).select_related("episode"):
        clearing[row.episode.signature_id].append(row)
    now = timezone.now()
    for signature, rows in clearing.items():
        episodes = Episode.objects.filter(tenant=tenant, signature=signature)
        priors = [prior.judgement for prior in said.record(rows[0].episode).priors if prior.confirmed_by]
        trusted = {judgement.episode for judgement in priors}
        strong = {row.episode_id for row in rows if row.cleared_strong}
        episodes.filter(pk__in=strong & trusted).update(strong=False)
        episodes.filter(pk__in=strong - trusted, disposition=Disposition.ESCALATE).update(strong=True)
        left = [e for e in episodes.filter(strong=True) if not said.clearing(e, now, confirmed=True)]
        holds = {row.cleared_hold for row in rows if row.cleared_hold is not None}
        standing = holds - {row.cleared_hold for row in rows if row.episode_id in trusted}
        since = min([*standing, *(episode.start for episode in left)], default=None)
        Signature.objects.filter(tenant=tenant, pk=signature).update(held_since=since)


def release(tenant: Tenant, closing: Sequence[Subject]) -> None:
    """Lifts the holds that these escalations made, now that a prior closes them."""
    held = {s.signature_id for s in closing if s.held_since is not None and s.held_since >= s.start}
    strong = Episode.objects.filter(tenant=tenant, signature__in=held, strong=True)
    others = strong.exclude(pk__in=[subject.id for subject in closing])
    left = dict(others.values_list("signature").annotate(Min("start")))
    signatures = [Signature(pk=signature, held_since=left.get(signature)) for signature in held]
    Signature.objects.filter(tenant=tenant).bulk_update(signatures, ["held_since"], batch_size=500)
