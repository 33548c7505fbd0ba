"""How odd a behaviour is in an estate, counted in subject-days. A bit of oddness halves the chance.

A thing is as odd as the chance of something that rare in its place. For what was never seen, that chance is
the share of one-offs there (Good and Turing): a developer's shell runs something new every hour, and a
script host does not.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property
from itertools import accumulate, chain, groupby
from math import inf, log2
from typing import NamedTuple

from triage.engine import policy
from triage.engine.behaviour import MASK, Behaviour

LEVELS = ("rule", *Behaviour._fields)
PROGRAMS = (Behaviour._fields.index("parent"), Behaviour._fields.index("program"))
WORDS = Behaviour._fields.index("words")
MOST_PLACES = 500  # that one rule's history remembers


class Seen(NamedTuple):
    """A behaviour on one subject on one day."""

    behaviour: Behaviour
    subject: int
    actor: int  # 0 for nobody
    day: int
    first: float


class Done(NamedTuple):
    """A behaviour on all subjects on one day."""

    day: int
    subjects: tuple[int, ...]
    actors: tuple[int, ...]
    first: float


Day = Mapping[Behaviour, Done]  # of one rule
Behaviours = Mapping[Behaviour, list[Done]]  # over many days


def by_day(rows: Iterable[Seen], once: bool = True) -> dict[int, Day]:
    """Unless `once`, an account counts once for each of its names that was seen."""
    grouped: dict[int, dict[Behaviour, list[Seen]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        grouped[row.day][row.behaviour].append(row)
    return {day: {each: _done(seen, once) for each, seen in its.items()} for day, its in grouped.items()}


def _done(seen: list[Seen], once: bool) -> Done:
    _, subjects, actors, days, firsts = zip(*seen, strict=True)
    return Done(days[0], tuple(set(subjects)) if once else subjects, tuple(set(actors) - {0}), min(firsts))


def _by_behaviour(days: Iterable[Day]) -> dict[Behaviour, list[Done]]:
    grouped = defaultdict(list)
    for day in days:
        for behaviour, done in day.items():
            grouped[behaviour].append(done)
    return grouped


class Shares:
    """How often each of the things in one place was seen."""

    def __init__(self, counts: Iterable[int]) -> None:
        self._counts = sorted(counts)
        self._sums = [0, *accumulate(self._counts)]
        self.total = self._sums[-1]

    def chance(self, count: int) -> float:
        """Of something seen so seldom or less. Half a sighting is added, since none proves it impossible."""
        rarer = self._sums[bisect_right(self._counts, max(count, 1))]
        return min(1.0, (rarer + 0.5) / (self.total + 1)) if self.total else 1.0

    def bits(self, count: int) -> float:
        return -log2(self.chance(count))


class Tally:
    """Where and when some behaviours were seen. A subject or an actor counts once a day."""

    def __init__(self, seen: Sequence[Done], alone: bool = True) -> None:
        """`alone` says that all are of one behaviour, so that no day comes twice."""
        self._seen, self._alone = seen, alone
        self._subjects = self._daily(1)
        self.days = sum(map(len, self._subjects))

    def _daily(self, column: int) -> Sequence[Collection[int]]:
        if self._alone:
            return [done[column] for done in self._seen]  # type: ignore[misc]
        days: dict[int, set[int]] = defaultdict(set)
        for done in self._seen:
            days[done.day].update(done[column])  # type: ignore[arg-type]
        return [tuple(each) for each in days.values()]

    @cached_property
    def first(self) -> float:
        return min((done.first for done in self._seen), default=inf)

    @cached_property
    def subjects(self) -> Counter[int]:
        return Counter(chain.from_iterable(self._subjects))

    @cached_property
    def actors(self) -> Counter[int]:
        return Counter(chain.from_iterable(self._daily(2)))

    @cached_property
    def stranger_bits(self) -> tuple[float, float]:
        """How odd a new subject is here, and a new actor."""
        return Shares(self.subjects.values()).bits(0), Shares(self.actors.values()).bits(0)


NEVER = Tally(())


class Node:
    """One place in the chain from a rule down to the words. It is worked out only once it is asked about."""

    def __init__(
        self, seen: Behaviours, words: Set[str], own: Sequence[Behaviour], depth: int, tally: Tally | None
    ) -> None:
        self._seen, self._words, self._own, self._depth = seen, words, own, depth
        self._children: dict[str, Node] = {}
        self.tally = tally or self._tally(own)

    def _tally(self, own: Sequence[Behaviour]) -> Tally:
        return Tally([done for each in own for done in self._seen[each]], alone=len(own) == 1)

    @cached_property
    def _groups(self) -> dict[str, list[Behaviour]]:
        words, depth = self._words, self._depth
        groups = defaultdict(list)
        for behaviour in self._own:
            groups[_masked(words, depth, behaviour[depth])].append(behaviour)
        return groups

    def child(self, part: str) -> "Node | None":
        if part not in self._children and part in self._groups:
            same = self.tally if len(self._groups) == 1 else None
            self._children[part] = Node(self._seen, self._words, self._groups[part], self._depth + 1, same)
        return self._children.get(part)

    @cached_property
    def shares(self) -> Shares:
        groups = self._groups.values()
        return Shares([self.tally.days] if len(groups) == 1 else [self._tally(own).days for own in groups])


class Standing(NamedTuple):
    """What the estate's earlier days say of one behaviour on one subject."""

    behaviour: Behaviour
    masked: Behaviour
    bits: float
    level: str  # one of LEVELS: where it is new, or else oddest
    among: int  # the subject-days that it is compared with there
    place_bits: float  # its oddness there alone
    word_bits: float  # the oddness of its words, or the most if nothing is known of its family
    days: int  # its own subject-days
    subjects: int
    family: int  # the subject-days of all but its words
    rule_days: int
    known: int  # how many of LEVELS the estate has seen

    own_days: int = 0  # on which this subject did it
    stranger: float = 0  # bits for being done on a new subject, or by a new actor
    own_family: int = 0
    operation_days: int = 0  # on which the rule reported this operation of this subject

    @property
    def new(self) -> bool:
        return not self.days

    @property
    def established(self) -> bool:
        """One or two other subjects' habit says nothing of this one."""
        shared = bool(self.own_days) or self.subjects >= policy.ESTABLISHED_ON
        return self.days >= policy.ESTABLISHED and shared


class Place(NamedTuple):
    """What is the same for a behaviour on any subject."""

    standing: Standing
    tallies: list[Tally]  # along its path, each once
    operation: Tally
    kin: Tally
    leaf: Tally


class RuleHistory:
    """One rule's behaviours on earlier days, masked by the words that have become common under it."""

    def __init__(self, days: Iterable[Day], rules: Shares) -> None:
        """`rules` gives the subject-days of every rule in the estate."""
        self.seen, self._rules = _by_behaviour(days), rules
        self.vocabulary = _vocabulary(self.seen)
        self.root = Node(self.seen, self.vocabulary, list(self.seen), 0, None)
        self._places: dict[Behaviour, tuple[float, Place]] = {}  # each with the instant from which it holds

    def masked(self, behaviour: Behaviour) -> Behaviour:
        return Behaviour(*[_masked(self.vocabulary, at, part) for at, part in enumerate(behaviour)])

    def standing(self, behaviour: Behaviour, subject: int, actor: int, at: float) -> Standing:
        by = at - policy.ESTABLISHED_AFTER
        since, place = self._places.get(behaviour) or (inf, None)
        if place is None or by < since:
            masked = self.masked(behaviour)
            path = self._path(masked)
            since = path[-1].tally.first if path else -inf  # no place is older than those above it
            place = self._place(behaviour, masked, [node for node in path if node.tally.first <= by])
            if by >= since and len(self._places) < MOST_PLACES:
                self._places[behaviour] = since, place
        stranger: float = 0
        for tally in place.tallies:
            if subject not in tally.subjects:
                stranger = max(stranger, tally.stranger_bits[0])
            if actor and actor not in tally.actors:
                stranger = max(stranger, tally.stranger_bits[1])
        return Standing(
            *place.standing[:-4],
            place.leaf.subjects.get(subject, 0),
            stranger,
            place.kin.subjects.get(subject, 0),
            place.operation.subjects.get(subject, 0),
        )

    def _path(self, masked: Behaviour) -> list[Node]:
        path = [self.root] if self.seen else []
        for part in masked if path else ():
            if (child := path[-1].child(part)) is None:
                break
            path.append(child)
        return path

    def _place(self, behaviour: Behaviour, masked: Behaviour, path: list[Node]) -> Place:
        tallies = [node.tally for node in path]
        compared = [self._rules, *(node.shares for node in path[: len(LEVELS) - 1])]
        _, operation, _, _, kin, leaf = padded = tallies + [NEVER] * (len(LEVELS) - len(path))
        bits = [shares.bits(tally.days) for shares, tally in zip(compared, padded, strict=False)]
        level = len(path) if len(path) < len(LEVELS) else bits.index(max(bits))
        # A rare thing in a rare place is odder than either, but the two are far from independent.
        odd = max(bits) + (sum(bits) - max(bits)) / 3
        standing = Standing(
            behaviour,
            masked,
            min(odd, policy.MOST_BITS),
            LEVELS[level],
            compared[level].total,
            bits[level],
            bits[-1] if kin.days >= policy.ENOUGH_TO_COMPARE else policy.MOST_BITS,
            leaf.days,
            len(leaf.subjects),
            kin.days,
            padded[0].days,
            len(path),
        )
        return Place(standing, list(dict.fromkeys(tallies)), operation, kin, leaf)


def _masked(known: Set[str], at: int, part: str) -> str:
    if at == WORDS:
        words = [word if word in known else MASK for word in part.split()]
        return " ".join([word for word, _ in groupby(words)]) if MASK in words else part
    return MASK if at in PROGRAMS and part and part not in known else part


def _vocabulary(seen: Behaviours) -> set[str]:
    known: set[str] = set()
    few: dict[str, set[tuple[int, int]]] = defaultdict(set)  # by word, its subject-days
    for behaviour, its in seen.items():
        words = (behaviour.parent, behaviour.program, *behaviour.words.split())
        if known.issuperset(words):
            continue
        enough = policy.VOCABULARY
        days = [(subject, done.day) for done in its[:enough] for subject in done.subjects[:enough]]
        for word in words:
            if word not in known:
                few[word].update(days)
                if len(few[word]) >= enough:
                    known.add(word)
    return known


class Newcomer(NamedTuple):
    """Somewhere that an account has not acted from before."""

    facet: str
    value: str
    bits: float
    days: int  # on which the account was seen before


class OriginHistory:
    """Where accounts acted from on earlier days."""

    def __init__(self, days: Iterable[Day]) -> None:
        self._own: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)  # each value with its days
        self._common: set[tuple[str, str]] = set()
        once, total = Counter[str](), Counter[str]()
        for (facet, *_, value), seen in _by_behaviour(days).items():
            accounts = Counter([account for done in seen for account in done.subjects])
            for account, its_days in accounts.items():
                self._own[account, facet][value] = its_days
            total[facet] += sum(accounts.values())
            if len(accounts) >= policy.COMMON_ORIGIN:
                self._common.add((facet, value))
            else:
                once[facet] += list(accounts.values()).count(1)
        self._chance = {facet: (once[facet] + 0.5) / (total[facet] + 1) for facet in total}

    def is_common(self, facet: str, value: str) -> bool:
        return (facet, value) in self._common

    def is_own(self, account: int, facet: str, value: str) -> bool:
        """A value that many accounts share, such as "unmanaged", is nobody's."""
        return value in self._own.get((account, facet), ()) and not self.is_common(facet, value)

    def is_known(self, account: int, facet: str, value: str) -> bool:
        return value in self._own.get((account, facet), ()) or self.is_common(facet, value)

    def newcomer(self, account: int, facet: str, value: str) -> Newcomer | None:
        if facet not in self._chance or self.is_known(account, facet, value):
            return None
        own = self._own.get((account, facet), {})
        once = sum(n == 1 and not self.is_common(facet, other) for other, n in own.items())
        days = sum(own.values())
        # The account's own record, which starts from the estate's as if that were two days of it.
        bits = min(-log2((once + 2 * self._chance[facet]) / (days + 2)), policy.MOST_BITS)
        return Newcomer(facet, value, bits if own else bits / 2, days)  # it may only be a new account
