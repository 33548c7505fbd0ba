"""What several people's verdicts come to, on one episode and on a case."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from triage.engine.words import count, listing
from triage.models import Case, Episode, Feedback
from triage.store.ids import listed

Verdict = Feedback.Verdict
Episodes = QuerySet[Episode] | Iterable[Episode]
CONFLICT = "conflict"
UNDECIDED = (CONFLICT, Verdict.UNSURE)
DECIDED = ~Q(verdict=Verdict.UNSURE)
LEADS = [role for role in Role if role.covers(Role.LEAD)]
# A case takes the first of these that any of its episodes has.
ORDER = (*UNDECIDED, Verdict.ATTACK, Verdict.FAILED_ATTEMPT, Verdict.BENIGN)
# The colleagues' verdicts that each would play down.
GRAVER: dict[str, tuple[str, ...]] = {
    Verdict.BENIGN: (Verdict.ATTACK, Verdict.FAILED_ATTEMPT, Verdict.UNSURE),
    Verdict.FAILED_ATTEMPT: (Verdict.ATTACK, Verdict.UNSURE),
}


class Coming(NamedTuple):
    """A verdict whose rows on these episodes are yet to be written."""

    caller: Caller
    verdict: str
    episodes: Collection[int]

    def spares(self, rows: QuerySet[Feedback]) -> QuerySet[Feedback]:
        """Those of the counting rows that will still count."""
        replaced = Q(episode__in=listed(self.episodes))
        if self.verdict == Verdict.UNSURE:
            replaced &= Q(author=self.caller.name)
        elif not self.caller.is_lead:
            replaced &= Q(author=self.caller.name) | ~DECIDED
        return rows.exclude(replaced)


def counting(tenant: Tenant) -> QuerySet[Feedback]:
    """Each person's last word on an episode, unless a lead has decided since. Any decision answers Unsure."""
    standing = Feedback.objects.filter(retired_at=None)
    later = standing.filter(episode=OuterRef("episode"), pk__gt=OuterRef("pk"))
    replaced = later.filter(Q(author=OuterRef("author")) | (DECIDED & Q(role__in=LEADS)))
    return standing.filter(~Exists(replaced), DECIDED | ~Exists(later.filter(DECIDED)), tenant=tenant)


def of_episodes(tenant: Tenant, episodes: Episodes, coming: Coming | None = None) -> dict[int, str]:
    """A verdict or `CONFLICT`, for those that anyone has judged."""
    rows = counting(tenant).filter(episode__in=episodes)
    said = defaultdict(set)
    for episode, verdict in (coming.spares(rows) if coming else rows).values_list("episode", "verdict"):
        said[episode].add(verdict)
    found = dict.fromkeys(coming.episodes, coming.verdict) if coming else {}
    for pk, all_ in said.items():
        if pk in found:
            all_.add(found[pk])
        found[pk] = CONFLICT if len(all_ - {Verdict.UNSURE}) > 1 else together(all_)
    return found


def together(verdicts: Iterable[str]) -> str:
    return min(set(verdicts), key=ORDER.index, default="")


def coming_to(rows: QuerySet[Feedback], verdict: str) -> QuerySet[Any, Any]:
    """`of_episodes` as a query: the episodes whose counting rows come to this verdict, or to `CONFLICT`."""
    tally = rows.values("episode").annotate(
        decisions=Count("verdict", distinct=True, filter=DECIDED),
        others=Count("pk", filter=~Q(verdict=verdict)),
        these=Count("pk", filter=Q(verdict=verdict)),
    )
    if verdict == CONFLICT:
        return tally.filter(decisions__gt=1).values("episode")
    wanted = Q(these__gt=0, decisions__lte=1) if verdict == Verdict.UNSURE else Q(others=0)
    return tally.filter(wanted).values("episode")


def cases_in_conflict(tenant: Tenant) -> set[int]:
    queued = counting(tenant).filter(episode__case__status__in=Case.ACTIVE)
    disputed = Episode.objects.filter(tenant=tenant, pk__in=coming_to(queued, CONFLICT))
    return set(disputed.values_list("case", flat=True))


def judged_otherwise(tenant: Tenant, episodes: Episodes, verdict: str) -> set[int]:
    """Those with a decision of their own that differs from this verdict on their case."""
    own = Feedback.objects.filter(tenant=tenant, episode__in=episodes, on_case=False, retired_at=None)
    rows = counting(tenant).filter(DECIDED, episode__in=own.values("episode"))
    said = set(rows.values_list("episode", "verdict"))
    return {pk for pk, _ in said & set(own.values_list("episode", "verdict")) if (pk, verdict) not in said}


def to_heed(caller: Caller, subject: Case | Episode, verdict: str) -> QuerySet[Feedback]:
    """What to read before giving this verdict: colleagues' graver ones, or all that it would replace."""
    episodes: Episodes = subject.episodes.all() if isinstance(subject, Case) else [subject]
    said = counting(caller.tenant).filter(episode__in=episodes)
    size = subject.episode_count if isinstance(subject, Case) else 1
    if size > 1 and size == len(judged_otherwise(caller.tenant, episodes, verdict)):
        return said
    return said.filter(verdict__in=GRAVER.get(verdict, ())).exclude(author=caller.name)


def in_words(rows: QuerySet[Feedback]) -> str:
    """Who said what, as a clause."""
    said = rows.values_list("author", "verdict").annotate(Count("episode")).order_by("author", "verdict")
    return listing(
        [f"{who} recorded {count(n, 'episode')} as {what.replace('_', ' ')}" for who, what, n in said], 4
    )
