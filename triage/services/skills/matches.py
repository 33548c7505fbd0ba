"""The episodes that a skill matches, by the one test that triage, the editor and a backtest share."""

from collections.abc import Iterator

from django.db.models import QuerySet

from aisoc.tenancy.models import Tenant
from kb.skills.definition import Match
from kb.skills.matching import fits_episode, fits_rule
from triage.engine.profile import Profile
from triage.models import Episode, Rule


def fits(match: Match, title: str, host: str, actor: str, profile: Profile) -> bool:
    """For an episode whose rule fits."""
    texts = (title, profile.sample, *profile.shapes.values(), *(value for _, value in profile.entities))
    return fits_episode(match, host, actor, profile.techniques, texts)


def candidates(tenant: Tenant, match: Match) -> QuerySet[Episode]:
    """The episodes whose rule fits, latest first."""
    episodes = Episode.objects.filter(tenant=tenant).order_by("-end", "-pk")
    if not match.rules and not match.sources:
        return episodes
    rules = Rule.objects.filter(tenant=tenant).values_list("pk", "title", "vendor_id", "format")
    return episodes.filter(rule__in=[pk for pk, *rule in rules if fits_rule(match, *rule)])


def among(episodes: QuerySet[Episode], match: Match) -> Iterator[int]:
    """The ids of the candidates that match."""
    rows = episodes.values_list("pk", "rule__title", "host__name", "actor", "profile")
    for pk, title, host, actor, profile in rows.iterator():
        if fits(match, title, host, actor, Profile(**profile)):
            yield pk
