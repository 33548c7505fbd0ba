"""How odd a behaviour is in an estate, counted in subject-days. A bit of oddness halves the chance.

A thing is as odd as the chance of something that rare in its place. For what was never seen, that chance is
the share of one-offs there (Good and Turing): a developer's shell runs something new every hour, and a
script host does not.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache, partial
from itertools import chain, groupby
from math import inf
from sys import intern
from typing import Any, NamedTuple

from triage.engine import policy
from triage.engine.behaviour import MASK, Behaviour
from triage.engine.tallies import NEVER, Done, Shares, Tally, daily, joined

LEVELS = ("rule", *Behaviour._fields)
PROGRAMS = (Behaviour._fields.index("parent"), Behaviour._fields.index("program"))
WORDS = Behaviour._fields.index("words")
MOST_PLACES = 500  # that one rule's history remembers
Family = tuple[str, ...]  # all of a behaviour but its words


class Kin:
    """One family on one day."""

    __slots__ = ("_by_words", "_masked", "_words", "done")

    def __init__(self, by_words: Mapping[str, Done], words: Iterable[str]) -> None:
        self._by_words, self._words = by_words, tuple(words)
        self._masked = (0, by_words)  # with a hash of the words that were masked
        self.done = joined(list(by_words.values()))

    def masked(self, known: Set[str]) -> Mapping[str, Done]:
        """Thirty days ask this, and most of them know the same of its words."""
        unknown = [word for word in self._words if word not in known]
        masking, found = self._masked
        if masking != (wanted := hash(tuple(unknown)) if unknown else 0):
            groups = defaultdict(list)
            for words, done in self._by_words.items():
                groups[_masked_words(known, words)].append(done)
            found = {words: joined(seen) for words, seen in groups.items()}
            self._masked = wanted, found
        return found


class RuleDay:
    """What a rule reported on one day. The thirty days that follow share it."""

    __slots__ = ("done", "kin", "words")

    def __init__(self, day: Mapping[Behaviour, Done]) -> None:
        families: dict[Family, dict[str, Done]] = defaultdict(dict)
        words_of: dict[Family, set[str]] = defaultdict(set)
        few: dict[str, set[int]] = defaultdict(set)  # by word, some of its subjects
        for behaviour, done in day.items():
            family, words = behaviour[:WORDS], behaviour.words.split()
            families[family][behaviour.words] = done
            words_of[family].update(words)
            subjects = done.subjects[: policy.VOCABULARY]
            for word in (behaviour.parent, behaviour.program, *words):
                few[word].update(subjects)
        self.kin = {family: Kin(its, map(intern, words_of[family])) for family, its in families.items()}
        self.done = joined([kin.done for kin in self.kin.values()])
        # Each as often as it counts.
        self.words = tuple(
            chain.from_iterable([(intern(w),) * min(len(on), policy.VOCABULARY) for w, on in few.items()])
        )


class Node:
    """One place in the chain from a rule down to the words. It is worked out only once it is asked about."""

    __slots__ = ("_children", "_depth", "_known", "_own", "_shares", "tally")

    def __init__(self, known: Set[str], own: Mapping[Family, list[Kin]], depth: int, tally: Tally) -> None:
        self._known, self._own, self._depth, self.tally = known, own, depth, tally
        self._children: dict[str, Node] | None = None
        self._shares: Shares | None = None

    @property
    def children(self) -> Mapping[str, "Node"]:
        if self._children is None:
            self._children = self._by_words() if self._depth == WORDS else self._by_part()
        return self._children

    @property
    def shares(self) -> Shares:
        if self._shares is None:
            self._shares = Shares([child.tally.days for child in self.children.values()])
        return self._shares

    def _by_part(self) -> dict[str, "Node"]:
        known, depth = self._known, self._depth
        groups: dict[str, dict[Family, list[Kin]]] = defaultdict(dict)
        for family, days in self._own.items():
            groups[_masked_part(known, depth, family[depth])][family] = days
        children = {}
        for part, own in groups.items():
            if len(groups) == 1:
                tally = self.tally
            else:
                seen = [kin.done for days in own.values() for kin in days]
                tally = Tally(seen if len(own) == 1 else daily(seen))
            children[part] = Node(known, own, depth + 1, tally)
        return children

    def _by_words(self) -> dict[str, "Node"]:
        known, groups = self._known, defaultdict(list)
        for days in self._own.values():
            for kin in days:
                for words, done in kin.masked(known).items():
                    groups[words].append(done)
        if len(groups) == 1:
            return dict.fromkeys(groups, Node(known, {}, WORDS + 1, self.tally))
        alone = len(self._own) == 1
        return {
            words: Node(known, {}, WORDS + 1, Tally(seen if alone else daily(seen)))
            for words, seen in groups.items()
        }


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

    standing: tuple[Any, ...]  # the fields of one, from `masked` to `known`
    tallies: list[Tally]  # along its path, each once
    operation: Tally
    kin: Tally
    leaf: Tally
    since: float  # when it was first seen


class RuleHistory:
    """One rule's behaviours on earlier days, masked by the words that have become common under it."""

    def __init__(self, days: Sequence[RuleDay], rules: Shares) -> None:
        """`rules` gives the subject-days of every rule in the estate."""
        self._rules = rules
        words = Counter(chain.from_iterable([day.words for day in days]))
        self.vocabulary = {word for word, seen in words.items() if seen >= policy.VOCABULARY}
        self.masked = lru_cache(MOST_PLACES)(partial(_masked, self.vocabulary))
        families = defaultdict(list)
        for day in days:
            for family, kin in day.kin.items():
                families[family].append(kin)
        self._root = Node(self.vocabulary, families, 0, Tally([day.done for day in days])) if days else None
        self._places: dict[Behaviour, Place] = {}  # by masked behaviour; most have nothing to mask

    def standing(self, behaviour: Behaviour, subject: int, actor: int, at: float) -> Standing:
        by = at - policy.ESTABLISHED_AFTER
        place = self._places.get(behaviour)
        if place is None or by < place.since:
            place = self._find(self.masked(behaviour), by)
        stranger: float = 0
        for tally in place.tallies:
            if subject not in (seen := tally.subjects) and seen.stranger_bits > stranger:
                stranger = seen.stranger_bits
            if actor and actor not in (seen := tally.actors) and seen.stranger_bits > stranger:
                stranger = seen.stranger_bits
        own = (
            place.leaf.subjects.get(subject, 0),
            stranger,
            place.kin.subjects.get(subject, 0),
            place.operation.subjects.get(subject, 0),
        )
        return Standing._make((behaviour, *place.standing, *own))

    def _find(self, masked: Behaviour, by: float) -> Place:
        if (place := self._places.get(masked)) and by >= place.since:
            return place
        path = [self._root] if self._root else []
        for part in masked if path else ():
            if (child := path[-1].children.get(part)) is None:
                break
            path.append(child)
        since = path[-1].tally.first if path else -inf  # no place is older than those above it
        place = self._place(masked, [node for node in path if node.tally.first <= by], since)
        if by >= since and len(self._places) < MOST_PLACES:
            self._places[masked] = place
        return place

    def _place(self, masked: Behaviour, path: list[Node], since: float) -> Place:
        tallies = [node.tally for node in path]
        compared = [self._rules] + [node.shares for node in path[: len(LEVELS) - 1]]
        _, operation, _, _, kin, leaf = padded = tallies + [NEVER] * (len(LEVELS) - len(path))
        bits = [shares.bits(tally.days) for shares, tally in zip(compared, padded, strict=False)]
        most = max(bits)
        level = len(path) if len(path) < len(LEVELS) else bits.index(most)
        # A rare thing in a rare place is odder than either, but the two are far from independent.
        odd = most + (sum(bits) - most) / 3
        standing = (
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
        return Place(standing, list(dict.fromkeys(tallies)), operation, kin, leaf, since)


def _masked(known: Set[str], behaviour: Behaviour) -> Behaviour:
    operation, parent, program, signals, words = behaviour
    parent, program = _masked_part(known, PROGRAMS[0], parent), _masked_part(known, PROGRAMS[1], program)
    return Behaviour(operation, parent, program, signals, _masked_words(known, words))


def _masked_part(known: Set[str], at: int, part: str) -> str:
    return MASK if part and at in PROGRAMS and part not in known else part


def _masked_words(known: Set[str], words: str) -> str:
    kept = [word if word in known else MASK for word in words.split()]
    return " ".join([word for word, _ in groupby(kept)]) if MASK in kept else words
