"""What a skill can ask about an episode. Stored skills hold these names, so none may be removed."""

from collections.abc import Callable
from dataclasses import dataclass

from kb.skills.definition import ALWAYS
from triage.evidence import catalogue
from triage.evidence.subject import Subject


@dataclass(frozen=True)
class Condition:
    words: str
    holds: Callable[[Subject], bool]
    probe: str = ""  # whose entry in the ledger bears it out


def _found(words: str, probe: str, *outcomes: str) -> Condition:
    return Condition(words, lambda subject: catalogue.PROBES[probe].run(subject).outcome in outcomes, probe)


ESCALATE_WHEN = {
    ALWAYS: Condition("it matches at all", lambda subject: True),
    "new_on_host": _found("the rule is new on this host", "history", "new", "new_here", "no_history"),
    "new_command": _found("the command or path is new for this rule", "history", "new_shape"),
    "new_actor": Condition(
        "the user or address is new for this rule and host",
        lambda subject: bool(subject.actor) and subject.signature_debut > subject.earlier,
    ),
    "large_burst": _found("the burst is larger than usual", "burst", "larger", "flood", "many"),
    "suspicious_text": _found("its text holds an attack pattern", "payload", "strong", "weak"),
    "high_severity": Condition("the sensor rates it high or critical", lambda subject: subject.severe),
    "succeeded": Condition("an attempt succeeded", lambda subject: bool(subject.profile.succeeded)),
    "several_hosts": _found("it reaches several hosts at once", "spread", "sweep"),
    "attack_on_host": _found("the host has a recent escalation", "nearby", "attack_here", "attack_earlier"),
    "actor_escalated": _found("the user or address is behind an escalation", "actor", "escalated"),
}

DISMISS_NEEDS = {
    "analyst": Condition("an analyst's own look", lambda subject: False),
    "seen_before": _found("the same was seen on this host before", "history", "regular", "rare"),
    "routine": _found("it is routine on this host", "history", "regular"),
    "usual_size": _found("the burst is of an ordinary size", "burst", "usual", "few"),
    "clean_text": _found("its text holds no attack pattern", "payload", "none", "severe"),
    "all_failed": Condition("every attempt failed", lambda subject: subject.profile.failed >= subject.alerts),
    "quiet_nearby": _found("nothing new or alarming happened nearby", "nearby", "quiet"),
    "known_actor": _found("the user or address is known and was not escalated", "actor", "known"),
    "common_elsewhere": _found("other hosts do the same", "spread", "same_deed", "common"),
}


def choices() -> dict[str, dict[str, str]]:
    """The names that each field takes, with their words. A probe that needs arguments is not offered."""
    probes = {
        name: probe.question
        for name, probe in catalogue.PROBES.items()
        if not (probe.arguments and any(f.is_required() for f in probe.arguments.model_fields.values()))
    }
    return {
        "probes": probes,
        "dismiss_needs": {name: condition.words for name, condition in DISMISS_NEEDS.items()},
        "escalate_when": {name: condition.words for name, condition in ESCALATE_WHEN.items()},
    }
