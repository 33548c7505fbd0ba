"""What an alert's content shows. It needs no database, so a reading process may work it out ahead."""

import re
from dataclasses import fields
from operator import attrgetter
from typing import Any

from kb.containment import instruction_in
from triage.engine.behaviour import Behaviour, behaviour
from triage.engine.shapes import revealed, shape
from triage.engine.signals import signals_of
from triage.fields.records import Alert, Found, Prepared

APART = f"\n{'0 ' * 12}0.\n"  # no phrase runs from one text into the next, and each begins a sentence
RUN_AS = re.compile(r"^RunAs=(.+)", re.MULTILINE)
# These are scanned beside the original, which may hide an instruction behind escapes.
said_in = attrgetter("command_line", "target", "message", "rule", "user", "process")
_row = attrgetter(*(field.name for field in fields(Alert)))


def prepared(record: Found) -> Found:
    if type(record) is not Alert:
        return record
    signals = signals_of(record)
    done = tuple(behaviour_in(record, tuple(signals)))
    instruction = instruction_among(["\n".join(filter(None, said_in(record))), record.original])
    row: tuple[Any, ...] = (*_row(record), signals, shape_in(record), done, instruction)
    return Prepared(*row)


def instruction_among(texts: list[str]) -> str | None:
    """Its excerpt ends with the text that it is in."""
    found = instruction_in(APART.join(texts))
    return found and found.removeprefix(". ").partition(" 0 0 0")[0]


def signals_in(alert: Alert) -> dict[str, str]:
    return alert.signals if type(alert) is Prepared else signals_of(alert)


def shape_in(alert: Alert) -> str:
    if type(alert) is Prepared:
        return alert.shape
    return shape(revealed(alert.command_line, alert.decoded), alert.target)


def behaviour_in(alert: Alert, signals: tuple[str, ...]) -> Behaviour:
    if type(alert) is Prepared:
        return Behaviour._make(alert.behaviour)
    return behaviour(
        alert.title,
        alert.operation,
        alert.succeeded is False,
        alert.parent,
        alert.process,
        signals,
        revealed(alert.command_line, alert.decoded),
        alert.target,
        _parameters(alert),
    )


def _parameters(alert: Alert) -> str | None:
    """A command line says all of it, except whose rights it ran with."""
    if not (alert.command_line and alert.details):
        return alert.details
    found = RUN_AS.search(alert.details) if "RunAs=" in alert.details else None
    return found[1] if found else None
