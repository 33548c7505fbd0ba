"""HESP's controller: it keeps the probabilities, chooses the next probe and decides when to stop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from triage.engine import payloads
from triage.engine.executor import Executor, Result
from triage.engine.ledger import Entry
from triage.engine.policy import SETTLED_AT
from triage.engine.tables import OTHER, Belief, Observation, Tables

T = TypeVar("T")
ATTACK, BENIGN = "attack", "benign"
WORTHLESS = 1e-4  # bits
RAISED = 1 + 1e-9  # more than rounding can do


@dataclass(frozen=True)
class Policy:
    budget: int = 16  # in units of probe cost
    settled_at: float = SETTLED_AT
    confirming_ratio: float | None = 2  # None stops on the probability alone, as the paper does
    required: tuple[str, ...] = ()  # run first, whatever the budget
    choose: Callable[[list[str]], str] | None = None  # replaces the ranking, for comparisons


@lru_cache(300)
def _plans(
    tables: Tables, policy: Policy, hints: tuple[str, ...], probes: tuple[str, ...]
) -> dict[object, Any]:
    """Most episodes follow one of a few hundred paths, so each turn on them is worked out once."""
    return {}


class Controller:
    def __init__(
        self,
        executor: Executor,
        tables: Tables,
        policy: Policy | None = None,
        hints: Sequence[str] = (),
        state: Callable[[], object] = lambda: None,
    ) -> None:
        """`state` gives the version of the world; when it changes, earlier evidence stops counting."""
        self.executor, self.ledger, self.tables = executor, executor.ledger, tables
        self.policy = policy or Policy()
        self.hints = tuple(hints)
        self.seen: tuple[Observation, ...] = ()
        self.evidence: list[Entry] = []  # the entries behind `seen`
        self.tried: set[str] = set()
        self.answers: list[Entry] = []  # every probe that was answered in the current state
        self.spent = 0
        self._state, self._version = state, state()
        self._plans = _plans(tables, self.policy, self.hints, tuple(executor.probes))

    @classmethod
    def resume(cls, executor: Executor, tables: Tables, policy: Policy | None = None) -> "Controller":
        """Takes up a ledger that another controller began."""
        opening = next(entry for entry in executor.ledger if entry.role == "controller")
        controller = cls(executor, tables, policy, hints=opening.as_start["hints"])
        for entry in executor.ledger.of("probe"):
            controller._note(entry.as_probe["probe"], entry.as_probe.get("outcome"), entry.as_probe)
            controller._keep(entry)
        # Events may have been stored since, so an open question may be asked once more.
        controller.answers = [e for e in controller.answers if e.as_probe["probe"] in tables.likelihood]
        return controller

    @property
    def belief(self) -> Belief:
        return self.tables.belief(self.hints, self.seen)

    @property
    def sides(self) -> Belief:
        return self.tables.by_side(self.hints, self.seen)

    @property
    def leader(self) -> str:
        sides = self.sides
        return max(sides, key=sides.__getitem__)

    def run(self) -> None:
        """Probes until the leader is settled and confirmed, or nothing useful can be afforded.

        Each entry carries the prediction for the next probe, so it is in the chain before that runs.
        """
        entry = self.ledger.append(
            "directive", "controller", "", tables=self.tables.hash, hints=list(self.hints), **self._outlook()
        )
        while "next" in entry.as_outlook:
            entry = self._run(entry.as_outlook["next"]["probe"], None, predict=True)

    def probe(self, name: str, arguments: Mapping[str, Any] | None = None) -> Entry:
        """Runs a probe that a role or an analyst asked for. A duplicate gets the entry that answered it."""
        asked = (name, dict(arguments or {}))
        for entry in self.answers if self._is_current() else ():
            if (entry.as_probe["probe"], entry.as_probe.get("arguments", {})) == asked:
                return entry
        return self._run(name, arguments, predict=False)

    def supporting(self, side: str, ratio: float = 1) -> list[Entry]:
        """Current observations that favour a side, strongest first."""
        return [self.evidence[at] for at in self._planned(self._supporting, side, ratio)]

    def _supporting(self, side: str, ratio: float) -> list[int]:
        ratios = [self.tables.ratio(side, *seen) for seen in self.seen]
        return sorted((at for at, found in enumerate(ratios) if found > ratio), key=lambda at: -ratios[at])

    def _planned(self, work: Callable[..., T], *arguments: object) -> T:
        """For what follows from the observations alone. The answer is shared, so it must not be changed."""
        if self.policy.choose:
            return work(*arguments)
        turn = (work.__name__, arguments, self.seen, frozenset(self.tried), self.spent)
        found: T | None = self._plans.get(turn)
        if found is None:
            found = self._plans[turn] = work(*arguments)
        return found

    def leading(self, side: str) -> str:
        """The likeliest hypothesis on one side."""
        return self._planned(self._leading, side)

    def _leading(self, side: str) -> str:
        belief, sides = self.belief, self.tables.sides
        return max((name for name in belief if sides[name] == side), key=belief.__getitem__)

    def rounded(self) -> Belief:
        """The beliefs that are worth writing down."""
        return self._planned(self._rounded)

    def _rounded(self) -> Belief:
        return {name: round(p, 3) for name, p in self.belief.items() if p >= 0.005}

    def accepts(self, side: str, cites: Sequence[str]) -> bool:
        """The finish guard: the side is settled, and a cited current observation raised it."""
        if self.sides.get(side, 0) < self.policy.settled_at or not self._is_current():
            return False
        return any(entry.id in cites for entry in self._raising(side))

    def conclusion(self) -> tuple[str, list[str]] | None:
        """The controller's own verdict: the leader and up to three entries, if the guard accepts them."""
        leader = self.leader
        raising = self._raising(leader)
        strongest = [entry for entry in self.supporting(leader, 0) if entry in raising]
        cites = [entry.id for entry in strongest[:3]]
        return (leader, cites) if leader != OTHER and self.accepts(leader, cites) else None

    def _raising(self, side: str) -> list[Entry]:
        scores = [self.tables.by_side(self.hints, self.seen[:n])[side] for n in range(len(self.seen) + 1)]
        return [entry for n, entry in enumerate(self.evidence) if scores[n + 1] > scores[n] * RAISED]

    def _is_current(self) -> bool:
        return self._state() == self._version

    def ranking(self) -> list[tuple[str, float]]:
        """Untried, affordable probes with their gain in bits, best gain per cost first."""
        return self._planned(self._ranking)[:]

    def _ranking(self) -> list[tuple[str, float]]:
        left = self.policy.budget - self.spent
        probes = self.executor.probes
        return self._ranked(
            [name for name in self.tables.likelihood if name in probes and probes[name].cost <= left]
        )

    def _ranked(self, names: Sequence[str]) -> list[tuple[str, float]]:
        probes, gain = self.executor.probes, self.tables.gain
        gains = [(name, gain(self.hints, self.seen, name)[0]) for name in names if name not in self.tried]
        return sorted(gains, key=lambda pair: -pair[1] / (probes[pair[0]].cost if pair[0] in probes else 1))

    def _choose(self) -> str | None:
        if required := self._ranked(self.policy.required):
            return required[0][0]
        leader, ratio = self.leader, self.policy.confirming_ratio
        settled = leader != OTHER and self.sides[leader] >= self.policy.settled_at
        if settled and (ratio is None or any(self.tables.ratio(leader, *seen) > ratio for seen in self.seen)):
            return None
        ranking = self.ranking()
        if self.policy.choose:
            return self.policy.choose([name for name, _ in ranking]) if ranking else None
        if settled and ratio is not None:
            worth = [(self._confirms(leader, name, ratio), name) for name, _ in ranking]
            return next((name for value, name in sorted(worth, reverse=True) if value > 0), None)
        return next((name for name, gain in ranking if gain > WORTHLESS), None)

    def _confirms(self, side: str, probe: str, ratio: float) -> float:
        """The chance per cost that a probe returns something that speaks for this side alone."""
        chances = self.tables.chances(self.belief, probe)
        chance = sum(p for outcome, p in chances.items() if self.tables.ratio(side, probe, outcome) > ratio)
        return chance / self.executor.probes[probe].cost

    def _run(self, name: str, arguments: Mapping[str, Any] | None, predict: bool) -> Entry:
        def annotate(result: Result) -> payloads.ProbeNotes:
            notes: payloads.ProbeNotes = {}
            outcome = None if result.status == "failed" else result.outcome
            if outcome and name in self.tables.likelihood:
                if not self.tables.knows(name, outcome):
                    notes["uncounted"] = "conflict"
                elif any(name == probe for probe, _ in self.seen):
                    notes["uncounted"] = "repeat"
            if (version := self._state()) != self._version:
                self._version, notes["reset"] = version, True
            self._note(name, outcome, notes)
            return {**notes, **self._outlook(predict)} if notes else self._outlook(predict)  # type: ignore[return-value]

        entry = self.executor.run(name, arguments, annotate)
        self._keep(entry)
        return entry

    def _note(self, name: str, outcome: str | None, notes: payloads.ProbeNotes) -> None:
        self.tried.add(name)
        if name in self.executor.probes:
            self.spent += self.executor.probes[name].cost
        if notes.get("reset"):
            self.seen, self.evidence, self.tried, self.answers = (), [], set(), []
        elif outcome and "uncounted" not in notes and self.tables.knows(name, outcome):
            self.seen = (*self.seen, (name, outcome))

    def _keep(self, entry: Entry) -> None:
        if len(self.evidence) < len(self.seen):
            self.evidence.append(entry)
        if entry.as_probe["status"] != "failed" and "reset" not in entry.as_probe:
            self.answers.append(entry)

    def _outlook(self, predict: bool = True) -> payloads.Outlook:
        return self._planned(self._look_out, predict)

    def _look_out(self, predict: bool) -> payloads.Outlook:
        outlook: payloads.Outlook = {}
        if ATTACK in self.sides:
            outlook["p_attack"] = round(self.sides[ATTACK], 6)
        if predict and (name := self._choose()):
            gain, expects = self.tables.gain(self.hints, self.seen, name)
            outlook["next"] = {"probe": name, "gain": round(gain, 3), "expects": expects}
        return outlook
