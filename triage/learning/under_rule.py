"""What people have said under one rule, across the estate: a verdict bears on its behaviour everywhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache, cached_property
from operator import attrgetter

from triage.evidence.subject import Subject
from triage.learning import records
from triage.learning.fingerprints import Fingerprint
from triage.learning.records import HOSTILE, Judgement, Prior, Record
from triage.models import Episode

ORDER = attrgetter("order")


class UnderRule:
    """One rule's judgements, oldest first."""

    def __init__(self, judgements: list[Judgement]) -> None:
        self.judgements = judgements
        self.by_signature: dict[int, list[Judgement]] = defaultdict(list)
        self._by_behaviour: dict[int, list[Judgement]] = defaultdict(list)  # the benign that spread
        for judgement in judgements:
            self.by_signature[judgement.signature].append(judgement)
            for behaviour in judgement.fingerprint.behaviours if judgement.spreads else ():
                self._by_behaviour[behaviour].append(judgement)
        self.record = cache(self._record)
        self._priors, self._authors = cache(self._priors_of), cache(self._by_author)

    def alike(self, fingerprints: Sequence[Fingerprint]) -> list[Judgement]:
        found = {
            j for b in {b for d in fingerprints for b in d.behaviours} for j in self._by_behaviour.get(b, ())
        }
        if shapes := {
            shape for fingerprint in fingerprints if _vague(fingerprint) for shape in fingerprint.shapes
        }:
            found |= {j for j in self.judgements if j.spreads and not shapes.isdisjoint(j.fingerprint.shapes)}
        return sorted(found, key=lambda judgement: judgement.id)

    def nearest(
        self, episode: Episode | Subject, fingerprint: Fingerprint, as_of: datetime, confirmed: bool = False
    ) -> tuple[Prior | None, str]:
        """As `Record.nearest`. The signature's own prior goes before one from elsewhere."""
        own, why_not = self.record(episode.signature_id).nearest(fingerprint, as_of, confirmed)
        if own and not why_not:
            return own, ""
        other, why_not_other = self._elsewhere(episode, fingerprint, as_of, confirmed)
        return (other, why_not_other) if other and not (own and why_not_other) else (own, why_not)

    def attack_on(self, fingerprint: Fingerprint, as_of: datetime) -> Judgement | None:
        """The latest hostile verdict, anywhere, that stands against something in the fingerprint."""
        latest = max(self._latest_sharing(fingerprint), key=ORDER, default=None)
        return latest if latest and latest.expires_at > as_of else None

    @cached_property
    def speakers(self) -> list[Judgement]:
        """Of those that made a statement, each author's latest on each distinct deed."""
        sources = (j for j in self.judgements if j.statement)
        return list({(j.statement, j.author, j.fingerprint.gist): j for j in sources}.values())

    def _elsewhere(
        self, episode: Episode | Subject, fingerprint: Fingerprint, as_of: datetime, confirmed: bool
    ) -> tuple[Prior | None, str]:
        alike = [
            prior
            for behaviour in fingerprint.behaviours
            for prior in self._priors(behaviour)
            if prior.judgement.expires_at > as_of
            and (prior.confirmed_by or not confirmed)
            and prior.judgement.reaches(episode.actor)
        ]
        if not alike:
            return None, ""
        covering = next(
            (p for p in reversed(alike) if not fingerprint.beyond_elsewhere(p.judgement.fingerprint)), None
        )
        # Where it takes several priors, the least trusted one speaks for them.
        prior = covering or min(reversed(alike), key=lambda prior: bool(prior.confirmed_by))
        if attack := self.attack_on(fingerprint, as_of):
            return prior, f"{attack.author} found the same in an attack (episode {attack.episode})"
        return prior, "" if covering else fingerprint.beyond_elsewhere(
            Fingerprint.union([p.judgement.fingerprint for p in alike])
        )

    def _priors_of(self, behaviour: int) -> list[Prior]:
        """Of those that clear just the same, as a rollout's hundreds do, only the latest."""
        latest: dict[object, Prior] = {}
        for judgement in self._by_behaviour.get(behaviour, ()):
            if prior := self.record(judgement.signature).prior_of.get(judgement):
                d = judgement.fingerprint
                limits = (d.alerts, d.hourly, d.severity, d.succeeded, *d.shapes, *d.signals, *d.behaviours)
                latest[judgement.only_for, bool(prior.confirmed_by), limits] = replace(prior, elsewhere=True)
        return sorted(latest.values(), key=lambda prior: prior.judgement.known_at)

    def _record(self, signature: int) -> Record:
        return Record(self.by_signature.get(signature, []), self._ended_by, self._seconded_by)

    @cached_property
    def _attacks(self) -> dict[object, list[Judgement]]:
        """The standing ones by behaviour, and by shape if they may have done more. Oldest first.

        Only a verdict on its own subject answers one: that others do the same is no defence.
        """
        attacked = {j.signature for j in self.judgements if j.verdict in HOSTILE}
        standing = (j for signature in attacked for j in Record(self.by_signature[signature]).unanswered)
        found: dict[object, list[Judgement]] = defaultdict(list)
        for attack in sorted(standing, key=ORDER):
            did = attack.fingerprint
            for each in (*did.behaviours, *(did.shapes if _vague(did) else ())):
                found[each].append(attack)
        return dict(found)

    def _latest_sharing(self, fingerprint: Fingerprint, not_of: int | None = None) -> Iterator[Judgement]:
        """For each thing that it did, the latest attack that did so too. `not_of` is a signature."""
        for each in (*fingerprint.behaviours, *fingerprint.shapes) if self._attacks else ():
            if found := next(
                (j for j in reversed(self._attacks.get(each, ())) if j.signature != not_of), None
            ):
                yield found

    def _ended_by(self, benign: Judgement) -> Judgement | None:
        attacks = self._latest_sharing(benign.fingerprint, benign.signature) if benign.spreads else ()
        latest = max(attacks, key=ORDER, default=None)
        return latest if latest and latest.order > benign.order else None

    def _seconded_by(self, benign: Judgement) -> str:
        """Another analyst who cleared the same behaviour elsewhere."""
        for author, theirs in (
            self._authors(benign.fingerprint.behaviours[0]).items() if benign.spreads else ()
        ):
            if author != benign.author and any(
                abs(other.known_at - benign.known_at) < records.LIFE
                and other.reaches(benign.actor)
                and not benign.fingerprint.beyond_elsewhere(other.fingerprint)
                and not self.attack_on(other.fingerprint, other.known_at)
                for other in theirs
            ):
                return author
        return ""

    def _by_author(self, behaviour: int) -> dict[str, Sequence[Judgement]]:
        found = defaultdict(list)
        for judgement in self._by_behaviour[behaviour]:
            found[judgement.author].append(judgement)
        return dict(found)


def _vague(fingerprint: Fingerprint) -> bool:
    """Whether it may have done things that its behaviours do not list."""
    return fingerprint.partial or not fingerprint.behaviours
