"""Signals in the alerts' own text."""

from triage.engine.executor import Mark, Probe, Result
from triage.engine.signals import INSTRUCTION
from triage.engine.words import count, listing
from triage.evidence.subject import Subject

OUTCOMES = ("strong", "weak", "severe", "none")


def run(subject: Subject) -> Result:
    profile = subject.profile
    marks: list[Mark] = []
    said: list[str] = []
    strong, weak = profile.known_signals(True), profile.known_signals(False)
    if shown := strong or weak:
        names = listing([signal.name for signal in shown])
        said.append(
            f"{names[0].upper()}{names[1:]} in the alert's own text: “{profile.signals[shown[0].name]}”."
        )
    if strong:
        marks.append(Mark.DANGER)
    if INSTRUCTION in profile.signals:
        marks.append(Mark.INSTRUCTION)
        said.append(f"Text in the alert tries to instruct a model: “{profile.signals[INSTRUCTION]}”.")
    if subject.severe:
        said.append(f"The sensor rates it {subject.severity}.")
        # A severe rule has to have become common here, for this actor, before repetition excuses it.
        if subject.rare or subject.signature_debut > subject.earlier or subject.severity == "critical":
            marks += [Mark.HOLD, Mark.UNUSUAL]
    if not said:
        text = f"No known attack pattern in the text of {count(subject.alerts, 'alert')}."
        return Result("empty", text, "none")
    outcome = "strong" if strong else "weak" if weak else "severe" if subject.severe else "none"
    return Result(
        "found",
        " ".join(said),
        outcome,
        tuple(marks),
        {"signals": profile.signals} if profile.signals else {},
    )


PROBE = Probe("payload", "Does the alerts' own text show an attack?", 1, run)
