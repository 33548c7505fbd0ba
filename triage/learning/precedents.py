"""What people have said in a tenant, rule by rule."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache, cached_property

from django.db.models import QuerySet

from aisoc.tenancy.models import Tenant
from triage.evidence.subject import Subject
from triage.learning import kept, records
from triage.learning.fingerprints import Fingerprint
from triage.learning.records import Judgement, Prior, Record
from triage.learning.under_rule import UnderRule
from triage.models import Episode, Feedback


class Precedents:
    """Reads a rule's feedback when it is first asked about, and works out only what is asked."""

    def __init__(self, tenant: Tenant, as_of: datetime | None = None) -> None:
        self._tenant, self._as_of, self._rows = tenant, as_of, records.known(tenant, as_of)
        self.of_rule = cache(self._of_rule)

    @cached_property
    def _kept(self) -> dict[int, UnderRule] | None:
        return kept.by_rule(self._tenant, self._as_of)

    def _of_rule(self, rule: int) -> UnderRule:
        if self._kept is None:
            return UnderRule(records.read(self._rows.filter(episode__rule=rule)))
        return self._kept.get(rule) or UnderRule([])

    def judged_since(self, since: datetime) -> dict[int, int]:
        """The signatures, each with its rule."""
        if self._kept is None:
            live = self._rows.filter(known_at__gt=since)
            return dict(live.values_list("episode__signature", "episode__rule").distinct())
        said = (judgement for rule in self._kept.values() for judgement in rule.judgements)
        return {j.signature: j.rule for j in said if j.known_at > since}

    def record(self, episode: Episode | Subject) -> Record:
        return self.of_rule(episode.rule_id).record(episode.signature_id)

    def alike(self, rows: Iterable[Feedback]) -> list[Judgement]:
        """The benign judgements that spread, and are of something that one of these is of too."""
        by_rule = defaultdict(list)
        for row in rows:
            if row.deed:
                by_rule[row.episode.rule_id].append(Fingerprint(**row.deed))
        return [
            judgement
            for rule, fingerprints in by_rule.items()
            for judgement in self.of_rule(rule).alike(fingerprints)
        ]

    def clearing(self, episode: Episode, as_of: datetime, confirmed: bool = False) -> Prior | None:
        """A prior whose limits the episode is within. An investigation may yet find more against it."""
        rule = self.of_rule(episode.rule_id)
        if not rule.judgements:
            return None
        prior, why_not = rule.nearest(episode, Fingerprint.of(episode), as_of, confirmed)
        return None if why_not else prior


def load(rows: QuerySet[Feedback]) -> dict[int, Record]:
    """By signature. Pass all of a rule's rows, or none."""
    by_rule = defaultdict(list)
    for judgement in records.read(rows):
        by_rule[judgement.rule].append(judgement)
    return by_signature(map(UnderRule, by_rule.values()))


def by_signature(rules: Iterable[UnderRule]) -> dict[int, Record]:
    return {signature: rule.record(signature) for rule in rules for signature in rule.by_signature}
