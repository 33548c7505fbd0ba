"""Looks up the course of an investigation from what its probes find.

The controller, the built-in debaters and the gate go by what was found, and only quote its words. So they
run once for each run of findings, with blanks for the words, and each repeat fills the blanks in. Its ledger
is the very one that they would have written.
"""

import re
import secrets
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any

import orjson

from triage.engine import gate, ledger_text
from triage.engine.controller import Controller, Policy
from triage.engine.debate import Limits
from triage.engine.executor import Executor, Probe, Result
from triage.engine.gate import Decision
from triage.engine.investigation import Finding, conclude
from triage.engine.ledger import Entry, Ledger
from triage.engine.tables import Tables

MOST = 3000  # courses in a process, of some 8 KB each
MOST_REHEARD, RECURRING = 200, 3  # of debates that hear of a story; and after how many alike one is kept
ONLY_SHOWN = frozenset({"facts", "links", "related", "as_of", "because"})  # no role reads these of an entry
SIGN = secrets.token_hex(12)  # so that no runbook's title can pose as a blank
BLANK = re.compile(rf'"{SIGN}(\d+);":0|{SIGN}(\d+);'.encode())


@dataclass(slots=True)
class Investigated:
    """An episode by itself, before any story is heard of."""

    finding: Finding
    gathered: int  # how many of its entries came before the debate
    own: Decision  # what the gate made of those
    outline: Ledger  # those entries without their words
    probed_later: bool  # whether the debate asked for more


@dataclass(slots=True)
class Course:
    form: bytes  # the entries after the opening, with %b for each blank
    blanks: list[int]  # each a place among the words
    learned: Investigated

    def filled(self, opening: Ledger, words: Sequence[Any]) -> Investigated:
        dumps, learned, end = orjson.dumps, self.learned, self.learned.finding
        ledger = ledger_text.continued(
            opening, self.form % tuple([dumps(words[at])[1:-1] for at in self.blanks])
        )
        own = _worded(learned.own, words)
        decision = own if end.decision is learned.own else _worded(end.decision, words)
        finding = Finding(ledger, decision, end.p_attack, end.hypothesis)
        return Investigated(finding, learned.gathered, own, learned.outline, learned.probed_later)


@dataclass(slots=True)
class Fork:
    probe: str
    after: "Ways" = field(default_factory=dict)  # by what it finds


Ways = dict[Hashable, Fork | Course]
Ask = Callable[[str], Result]  # runs a probe


class Known:
    def __init__(self) -> None:
        self.ways: Ways = {}  # by opening
        self.courses = 0


_known, _reheard = Known(), Known()


@lru_cache(1000)
def _hearings(own_chance: float, story_chance: float) -> Iterator[int]:
    """Counts the debates that began with these odds."""
    return count()


class Courses:
    def __init__(self, probes: Mapping[str, Probe], tables: Tables, budget: int, limits: Limits) -> None:
        self.probes, self.tables, self.budget, self.limits = probes, tables, budget, limits
        self._rules = repr(
            (tables.hash, budget, limits, [(p.name, p.cost, p.question) for p in probes.values()])
        )

    def follow(self, subject: Any, opening: Ledger, hints: Sequence[str]) -> Investigated:
        """Runs the subject's probes. The opening begins with the episode's own entry."""
        course, words = self.trace(subject, opening, hints, {})
        return course.filled(opening, words)

    def trace(
        self, subject: Any, opening: Ledger, hints: Sequence[str], early: Mapping[str, Result]
    ) -> tuple[Course, list[Any]]:
        """As `follow`, up to filling the words in. `early` has what some probes have found already."""
        return self._walk(_known, opening, hints, Executor(self.probes, subject, opening).attempt, early)

    def resume(self, subject: Any, earlier: Ledger, gathered: int, stale: bool) -> Controller:
        """From before that ledger's debate. Unless they are `stale`, what its probes found there stands."""
        return self._resumed(*self._reopened(subject, earlier, gathered, stale))

    def rehear(
        self, subject: Any, earlier: Finding, gathered: int, stale: bool, tell: Callable[[Ledger], None]
    ) -> Finding:
        """Holds its debate again, once `tell` has written its story's judgement.

        The debate turns on the story's very odds, so a course is kept only where those recur, as in a flood.
        """
        ledger, ask = self._reopened(subject, earlier.ledger, gathered, stale)
        tell(ledger)
        if next(_hearings(earlier.p_attack, ledger.last.as_story_outcome["chance"])) < RECURRING:
            return conclude(self._resumed(ledger, ask), self.limits)
        course, words = self._walk(_reheard, ledger, (), ask, {})
        return course.filled(ledger, words).finding

    def _walk(
        self, known: Known, opening: Ledger, hints: Sequence[str], ask: Ask, early: Mapping[str, Result]
    ) -> tuple[Course, list[Any]]:
        start = (self._rules, tuple(hints), _outline(opening.entries))
        words: list[Any] = [entry.text for entry in opening.entries]
        results, way = [], known.ways.get(start)
        while isinstance(way, Fork):
            results.append(result := early.get(way.probe) or ask(way.probe))
            words += result.text, result.facts
            way = way.after.get(_found(result))
        return way or self._learn(known, opening, start, words, results, ask), words

    def _reopened(self, subject: Any, earlier: Ledger, gathered: int, stale: bool) -> tuple[Ledger, Ask]:
        ledger, later = ledger_text.parted(earlier, gathered, "probe")
        ask = Executor(self.probes, subject, ledger).attempt
        answers = {} if stale else dict(map(_answer, later))
        return ledger, lambda name: answers.get(name) or ask(name)

    def _resumed(self, ledger: Ledger, ask: Ask) -> Controller:
        return Controller.resume(Answered(self.probes, ask, ledger), self.tables, self._policy(ledger))

    def _policy(self, ledger: Ledger) -> Policy:
        required = [name for entry in ledger.entries for name in entry.as_context.get("requires", ())]
        return Policy(self.budget, required=tuple(dict.fromkeys(required)))

    def _learn(
        self,
        known: Known,
        opening: Ledger,
        start: tuple[str, tuple[str, ...], bytes],
        words: list[Any],
        results: list[Result],
        ask: Ask,
    ) -> Course:
        """It sees no more than the course is kept under. It adds the further probes' words."""
        ledger, asked = Ledger(), list[str]()
        for at, (role, data) in enumerate(orjson.loads(start[2])):
            ledger.append(opening.entries[at].kind, role, _blank(at), **data)  # type: ignore[call-overload]
        opened = len(ledger.entries)

        def answer(name: str) -> Result:
            if len(asked) == len(results):
                results.append(ask(name))
                words.extend((results[-1].text, results[-1].facts))
            found, at = results[len(asked)], opened + 2 * len(asked)
            asked.append(name)
            facts = {_blank(at + 1): 0} if found.facts else {}
            return Result(found.status, _blank(at), found.outcome, found.marks, facts)

        if known is _reheard:
            controller = self._resumed(ledger, answer)
        else:
            executor = Answered(self.probes, answer, ledger)
            controller = Controller(executor, self.tables, self._policy(ledger), start[1])
            controller.run()
        own, outline = gate.decide(ledger.entries), Ledger(ledger.entries)
        before = len(asked)
        finding = conclude(controller, self.limits, own)
        text = ledger_text.text_of(ledger.entries[opened:])
        finding.ledger = outline
        course = Course(
            BLANK.sub(b"%b", text.replace(b"%", b"%%")),
            [int(of_facts or of_text) for of_facts, of_text in BLANK.findall(text)],
            Investigated(finding, len(outline.entries), own, outline, len(asked) > before),
        )
        _keep(known, start, list(zip(asked, results, strict=True)), course)
        return course


class Answered(Executor):
    """It has its probes' results from a function."""

    def __init__(self, probes: Mapping[str, Probe], answer: Ask, ledger: Ledger) -> None:
        super().__init__(probes, None, ledger)
        self._answer = answer

    def attempt(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        return self._answer(name)


def _keep(known: Known, start: Hashable, answers: Sequence[tuple[str, Result]], course: Course) -> None:
    if known.courses >= (MOST_REHEARD if known is _reheard else MOST):
        known.ways, known.courses = {}, 0
    ways, key = known.ways, start
    for probe, result in answers:
        fork = ways.setdefault(key, Fork(probe))
        assert isinstance(fork, Fork)  # the same findings lead to the same question
        ways, key = fork.after, _found(result)
    ways[key] = course
    known.courses += 1


def _outline(opening: Sequence[Entry]) -> bytes:
    own = opening[0].as_episode
    outlines: list[tuple[str, dict[str, object]]] = [(opening[0].role, {"requires": own["requires"]})]
    for entry in opening[1:]:
        outlines.append((entry.role, {key: v for key, v in entry.data.items() if key not in ONLY_SHOWN}))
        if entry.data.get("judged_episode") == own["episode"]:  # the gate compares the two
            outlines[0][1]["episode"] = own["episode"]
    return orjson.dumps(outlines)


def _answer(entry: Mapping[str, Any]) -> tuple[str, Result]:
    marks, facts = tuple(entry.get("marks", ())), entry.get("facts", {})
    return entry["probe"], Result(entry["status"], entry["text"], entry.get("outcome"), marks, facts)


def _found(result: Result) -> Hashable:
    return result.status, result.outcome, result.marks, not result.facts


def _blank(at: int) -> str:
    return f"{SIGN}{at};"


def _worded(decision: Decision, words: Sequence[Any]) -> Decision:
    """The gate speaks in one entry's words, or in its own."""
    if not decision.text.startswith(SIGN):
        return decision
    return Decision(
        decision.disposition, decision.rule, words[int(decision.text[len(SIGN) : -1])], decision.cites
    )
