"""Signals in the alerts' own text."""

from triage.engine import policy
from triage.engine.executor import Probe, Result
from triage.engine.policy import Mark, Means
from triage.engine.signals import INSTRUCTION
from triage.engine.words import count, listing
from triage.evidence.subject import Subject

OUTCOMES = ("strong", "weak", "severe", "none")


def run(subject: Subject) -> Result:
    profile = subject.profile
    if profile.posture and INSTRUCTION not in profile.signals:
        text = "It reports a state, such as a missing patch or a failed check. The Posture page lists it."
        return Result("found", text, "none", Means.POSTURE)
    marks: list[Mark] = []
    said: list[str] = []
    strong = [signal for signal in subject.signals if signal.strong]
    if shown := strong or subject.signals:
        names = listing([signal.name for signal in shown])
        said.append(
            f"{names[0].upper()}{names[1:]} in the alert's own text: “{profile.signals[shown[0].name]}”."
        )
        said.append(shown[0].sentence)
    # What several hosts have long been doing is weighed in its story, and no longer proof by itself.
    if any(signal.strength >= policy.DECISIVE for signal in strong) and not _widespread(subject):
        marks += Means.DECISIVE_SIGNAL
    if INSTRUCTION in profile.signals:
        marks += Means.INSTRUCTS_A_MODEL
        said.append(f"Text in the alert tries to instruct a model: “{profile.signals[INSTRUCTION]}”.")
    if subject.severe:
        said.append(f"The sensor rates it {subject.severity}.")
        # Repeating it on one subject excuses nothing. A rule that several others raise may be only noisy.
        if subject.severity == "critical" and len(subject.peers(0, subject.as_of)) < policy.ESTABLISHED_ON:
            marks += Means.CRITICAL_AND_LOCAL
    if not said:
        text = f"No known attack pattern in the text of {count(subject.alerts, 'alert')}."
        return Result("empty", text, "none")
    outcome = "strong" if strong else "weak" if shown else "severe" if subject.severe else "none"
    return Result(
        "found",
        " ".join(said),
        outcome,
        tuple(marks),
        {"signals": profile.signals} if profile.signals else {},
    )


def _widespread(subject: Subject) -> bool:
    standing = subject.oddness.oddest
    counted = set(standing.behaviour.signals.split(",")).issuperset(
        s.name for s in subject.signals if s.strong
    )
    if counted and not subject.on_endpoint and standing.operation_days >= policy.ANSWERS_DAILY:
        # The internet tries such requests every day.
        return subject.oddness.signal_rarity(subject.signals[0].name) < policy.UNHEARD_OF
    return (
        counted and standing.days >= policy.ENOUGH_TO_COMPARE and standing.subjects > policy.ROLLOUT_SUBJECTS
    )


PROBE = Probe("payload", "Does the alerts' own text show an attack?", 1, run)
