"""What an analyst says: a verdict, a reason that fits it, and what to remember."""

from dataclasses import dataclass, replace

from aisoc.errors import Refused
from kb.memory import CODES
from triage.learning import memory
from triage.models import Disposition, Episode, Feedback

Verdict = Feedback.Verdict
MOST_NOTE = 4000
_HARMLESS = [reason for reason, code in CODES.items() if code.side == "benign"]
# The reasons that contradict each verdict. A scanner or a tester may be who tried and failed.
MISFITS: dict[str, list[str]] = {
    "attack": _HARMLESS,
    "failed_attempt": [reason for reason in _HARMLESS if reason not in ("known_scanner", "approved_pentest")],
    "benign": ["confirmed_attack"],
}


def check_reason(verdict: str, reason: str) -> None:
    if reason in MISFITS.get(verdict, ()):
        raise Refused(
            f"The verdict {verdict.replace('_', ' ')} cannot have the reason {reason.replace('_', ' ')}. "
            "Change one of them."
        )


@dataclass(frozen=True)
class Opinion:
    verdict: str
    reason: str = ""
    note: str = ""
    about: str | None = (
        None  # `scope:value` of the statement to remember; None for the likeliest, "" for none
    )

    def __post_init__(self) -> None:
        if self.verdict == Verdict.BENIGN and self.reason == Feedback.Reason.CONFIRMED_ATTACK:
            raise Refused("A benign verdict cannot have the reason confirmed_attack.")


def reasoned(opinion: Opinion, dispositions: set[str]) -> Opinion:
    """Disagreement takes a reason code. For a missed attack there is only one."""
    if opinion.reason in MISFITS.get(opinion.verdict, ()):
        # People are asked again, by `check_reason`. A program's attack must not be lost over its reason.
        opinion = replace(opinion, reason="")
    if opinion.reason:
        return opinion
    if opinion.verdict == Verdict.BENIGN and Disposition.ESCALATE in dispositions:
        raise Refused("Overruling an escalation takes a reason code.")
    if opinion.verdict == Verdict.ATTACK and dispositions == {Disposition.DISMISS}:
        return replace(opinion, reason=Feedback.Reason.CONFIRMED_ATTACK.value)
    return opinion


def draft_of(episode: Episode, opinion: Opinion) -> memory.Draft | None:
    code = CODES.get(opinion.reason)
    if opinion.about == "" or code is None or code.side not in ("", opinion.verdict):
        return None
    offered = memory.drafts(episode, opinion.reason)
    chosen = next((draft for draft in offered if opinion.about in (None, draft.about)), None)
    if opinion.about and chosen is None:
        raise Refused("That statement does not fit this reason and episode. Choose what to remember again.")
    return chosen
