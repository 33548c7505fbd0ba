"""The Executor: plain code, and the only role that touches evidence."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from aisoc.errors import PermanentFailure, TransientFailure
from triage.engine import payloads
from triage.engine.ledger import Entry, Ledger
from triage.engine.policy import Mark

__all__ = ["Executor", "Mark", "Probe", "Result"]

log = logging.getLogger(__name__)
ATTEMPTS = 3


@dataclass(slots=True)
class Result:
    status: payloads.Status
    text: str  # for an analyst; an empty result says what was searched, where and when
    outcome: str | None = None  # the word that the tables count
    marks: tuple[Mark, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Probe:
    name: str
    question: str
    cost: int
    run: Callable[..., Result]  # run(subject), or run(subject, arguments) if it takes any
    arguments: type[BaseModel] | None = None


class Executor:
    def __init__(self, probes: Mapping[str, Probe], subject: Any, ledger: Ledger) -> None:
        self.probes = probes
        self.subject = subject
        self.ledger = ledger

    def run(
        self,
        name: str,
        arguments: Mapping[str, Any] | None = None,
        annotate: Callable[[Result], payloads.ProbeNotes] | None = None,
    ) -> Entry:
        """Runs a probe and writes its result, with whatever `annotate` makes of it."""
        result = self.attempt(name, arguments)
        data: payloads.Probe = {"probe": name, "status": result.status}
        if arguments:
            data["arguments"] = dict(arguments)
        if result.status != "failed":
            if result.outcome:
                data["outcome"] = result.outcome
            if result.marks:
                data["marks"] = list(result.marks)
            if result.facts:
                data["facts"] = result.facts
        if annotate:
            data.update(annotate(result))
        return self.ledger.append("probe", "executor", result.text, **data)

    def attempt(self, name: str, arguments: Mapping[str, Any] | None = None) -> Result:
        """As `run`, but it writes nothing."""
        probe = self.probes.get(name)
        if probe is None:
            return Result("failed", f"There is no probe named {name!r:.60}.")
        try:
            checked = [probe.arguments.model_validate(arguments or {})] if probe.arguments else []
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return Result("failed", f"The {name} probe was not run. {problems}.")
        for attempt in range(1, ATTEMPTS + 1):
            try:
                return probe.run(self.subject, *checked)
            except TransientFailure as error:
                cause = f"{error} (tried {attempt} times)"
            except PermanentFailure as error:
                cause = str(error)
                break
        log.warning("probe %s failed: %s", name, cause)
        return Result("failed", f"The {name} probe failed: {cause}.")
