"""What the estate's history says of an episode's behaviours, and of where its account came from."""

from dataclasses import dataclass
from math import log
from operator import attrgetter

from django.utils.functional import cached_property

from triage.engine import policy
from triage.engine.behaviour import NOTHING, Behaviour, placed
from triage.engine.origins import Newcomer
from triage.engine.prevalence import LEVELS, Standing
from triage.engine.profile import Profile
from triage.engine.signals import BY_NAME
from triage.engine.words import DAY, clip, count, listing
from triage.evidence.past import Past

_established = attrgetter("established")


@dataclass
class Oddness:
    past: Past
    rule: int
    subject: int
    account: int | None
    actor: int
    start: float
    profile: Profile

    def __post_init__(self) -> None:
        self.estate = self.past.estate(int(self.start // DAY))

    @cached_property
    def standings(self) -> list[Standing]:
        history = self.estate.rule(self.rule)
        behaviours = list(map(Behaviour._make, self.profile.behaviours)) or [NOTHING]
        return [history.standing(each, self.subject, self.actor, self.start) for each in behaviours]

    @cached_property
    def oddest(self) -> Standing:
        if len(self.standings) == 1:
            return self.standings[0]
        return max(self.standings, key=lambda s: (self.rarity(s) * (1 + 4 * _strength(s) + s.bits), s.bits))

    def rarity(self, standing: Standing) -> float:
        """New words count as far as new words are surprising there."""
        family = _unknown(standing.family) / (1 + standing.own_family)
        whole = _unknown(standing.days) / (1 + standing.own_days)
        return max(family, whole * min(1, standing.word_bits / policy.MOST_WORD_BITS))

    def signal_rarity(self, name: str) -> float:
        """It falls slowly, since a technique that is everyday work somewhere is still a technique."""
        return 1 / (1 + log(1 + self.estate.signals.get(name, 0) / policy.HALF_KNOWN))

    @property
    def bits(self) -> float:
        return self.oddest.bits / (1 + self.oddest.own_days)

    @cached_property
    def newcomers(self) -> int:
        """The other subjects that have just begun to do the same: too lately for it to be history."""
        standing = self.oddest
        if standing.days >= policy.ESTABLISHED:
            return 0
        behaviour, day = standing.behaviour, int(self.start // DAY)
        # Random names mask alike. But where that is nothing new, the words themselves must agree.
        masked = None if standing.days else standing.masked
        alike, others = self.past.begun(self.rule, behaviour.family(self.rule), day, masked)
        found = alike.before(self.start)
        for other, its in others:
            if its.firsts[0] < self.start and other.likeness(behaviour) >= policy.SAME_WORDS:
                found |= its.before(self.start)
        return len(found - {self.subject})

    @cached_property
    def habitual(self) -> bool:
        """Whether this subject and actor did all of it before, if only an hour ago."""
        return all(self._done_before(standing) for standing in self.standings)

    def _done_before(self, standing: Standing) -> bool:
        if standing.own_days and standing.stranger < policy.ODD_BITS:
            return True
        family, by = standing.behaviour.family(self.rule), self.start - policy.FAMILIAR_AFTER
        return any(
            seen.first <= by and (seen.behaviour, seen.actor) == (standing.behaviour, self.actor)
            for seen in self.past.recent_on(self.subject, self.rule, family, int(self.start // DAY))
        )

    @cached_property
    def established(self) -> bool:
        return all(map(_established, self.standings))

    @property
    def ever_changing(self) -> bool:
        """Whether what is new in it is of a kind that is new all the time in its place."""
        return all(
            standing.established
            or (
                standing.known > LEVELS.index("operation")
                and min(standing.among, standing.rule_days) >= policy.ENOUGH_TO_COMPARE
                and standing.place_bits < policy.NEW_BITS
            )
            for standing in self.standings
        )

    @cached_property
    def new_origins(self) -> list[Newcomer]:
        if not self.account:
            return []
        found = (
            self.estate.origins.newcomer(self.account, *self._placed(*each)) for each in self.profile.origins
        )
        oddest = {new.facet: new for new in sorted(filter(None, found), key=lambda new: new.bits)}
        return sorted(oddest.values(), key=lambda new: -new.bits)

    def _placed(self, facet: str, value: str) -> tuple[str, str]:
        return placed(facet, value, self.profile.sources[0] if self.profile.sources else None)

    def knows(self, address: str) -> bool:
        """Whether its account, or several, have acted from there on earlier days."""
        return self.estate.origins.is_known(self.account or 0, *self._placed("address", address))

    @cached_property
    def origin_bits(self) -> float:
        """A new country brings a new address and network with it, so the rest count for less."""
        bits = [new.bits for new in self.new_origins]
        whole = min(policy.MOST_BITS, bits[0] + sum(bits[1:]) / 3) if bits else 0
        return whole / 2 if whole and self._on_own_device else whole

    @property
    def _on_own_device(self) -> bool:
        """People take their laptops with them. An intruder uses another."""
        devices = [value for facet, value in self.profile.origins if facet == "device"]
        return bool(devices) and all(
            self.estate.origins.is_own(self.account or 0, "device", d) for d in devices
        )

    def origin_sentence(self, account: str) -> str:
        if not self.new_origins:
            return ""
        address = next((value for facet, value in self.profile.origins if facet == "address"), "")
        # A client is compared without its version numbers, and no longer reads well.
        plain = {"host": f"the host at {address}", "client": "the browser or app"}
        named = [plain.get(new.facet, f"the {new.facet} {clip(new.value, 60)}") for new in self.new_origins]
        return f"New for {account}, and not common in the estate: {listing(named, 5)}."

    @cached_property
    def sentence(self) -> str:
        standing = self.oddest
        if standing.days:
            subjects = (
                "1 host or account" if standing.subjects == 1 else f"{standing.subjects:,} hosts or accounts"
            )
            return f"Seen {count(standing.days, 'time')} on earlier days, on {subjects}."
        if not standing.among:
            return "There are no earlier days to compare it with."
        done, among = standing.behaviour, count(standing.among, "host- or account-day")
        what = {
            "rule": "This rule has not fired on any earlier day",
            "operation": f"This rule has not reported “{clip(done.operation, 80)}” before",
            "parent": f"Under this rule, {done.parent or 'nothing'} has not been the parent before",
            "program": f"Under this rule, {done.parent or 'nothing'} has not started {done.program} before"
            if done.parent
            else f"This rule has not fired for {done.program or 'no program'} before",
            "signals": f"{done.program or 'This'} has not been used in this way before",
            "words": "These commands, paths or parameters are new for this rule",
        }[standing.level]
        return f"{what}, in {among}."


def _unknown(subject_days: int) -> float:
    return policy.HALF_KNOWN / (policy.HALF_KNOWN + subject_days)


def _strength(standing: Standing) -> int:
    names = standing.behaviour.signals.split(",")
    return max((BY_NAME[name].strength for name in names if name in BY_NAME), default=0)
