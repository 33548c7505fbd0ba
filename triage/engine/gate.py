"""The gate: plain code that turns a verdict into a disposition. It reads nothing but the ledger."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Final, Unpack

from triage.engine import payloads
from triage.engine.ledger import Entry, Ledger
from triage.engine.policy import DIRECT_EVIDENCE_CHANCE, OUTSIDE_EVIDENCE, VERSION, Mark

AUTHORISED_SCAN: Final = "authorised_scan"  # the role of the one clearance that is no verdict
STORY: Final = "story"  # the role of the entry that gives the judgement on an episode's story


class Authority(StrEnum):
    """What a model's verdict may do to the counted one."""

    NONE = "none"  # it is only shown
    ADVICE = "advice"  # it may raise a disposition
    GRANT = "grant"  # it may lower one too


@dataclass(frozen=True)
class Decision:
    disposition: str
    rule: str  # which of the gate's rules decided
    text: str
    cites: tuple[str, ...] = ()

    @property
    def strong(self) -> bool:
        return self.rule == "direct_evidence"

    def p_attack(self, counted: float) -> float:
        """Nothing counts an indicator or an event, so direct evidence sets a floor."""
        return max(counted, DIRECT_EVIDENCE_CHANCE) if self.strong else counted

    def record(self, ledger: Ledger, **data: Unpack[payloads.DecisionNotes]) -> Entry:
        return ledger.append(
            "verdict",
            "gate",
            self.text,
            disposition=self.disposition,
            rule=self.rule,
            cites=list(self.cites),
            gate=VERSION,
            **data,
        )


def by_mark(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    marked: dict[str, list[Entry]] = {}
    for entry in entries:
        if "marks" in entry.data:
            for mark in entry.as_context["marks"]:
                marked.setdefault(mark, []).append(entry)
    return marked


def _because(disposition: str, rule: str, entries: Sequence[Entry]) -> Decision:
    return Decision(disposition, rule, entries[0].text, tuple([entry.id for entry in entries]))


def failures(entries: Sequence[Entry]) -> list[Entry]:
    """Entries of what failed and was not made good by a later try."""
    if "failed" not in [entry.as_probe.get("status") for entry in entries]:
        return []
    latest = {entry.as_probe.get("probe", entry.id): entry for entry in entries if "status" in entry.as_probe}
    return [entry for entry in latest.values() if entry.as_probe["status"] == "failed"]


def unanswered(entries: Sequence[Entry]) -> list[str]:
    """Probes that must have run before a dismissal, and have not."""
    ran = {entry.as_probe["probe"] for entry in entries if entry.kind == "probe"}
    return [name for entry in entries for name in entry.as_context.get("requires", ()) if name not in ran]


def direct_sources(entries: Iterable[Entry]) -> set[str]:
    """The probes and sources of context that found direct evidence."""
    return {entry.source for entry in entries if Mark.DANGER in entry.marks}


def clearances(entries: Sequence[Entry]) -> list[Entry]:
    """What clears the episode. Only a person who was shown outside evidence can overrule it."""
    cleared = [entry for entry in entries if "marks" in entry.data and Mark.CLEARED in entry.marks]
    if cleared and (outside := direct_sources(entries).intersection(OUTSIDE_EVIDENCE)):
        episode = entries[0].as_episode.get("episode", 0)
        own = [
            e for e in cleared if e.as_prior.get("overrules") or e.as_prior.get("judged_episode") == episode
        ]
        # Older ledgers do not say what was shown, and must audit as they were decided.
        return [e for e in own if e.evidence_shown is None or outside.issubset(e.evidence_shown)]
    return cleared


def story_of(entries: Sequence[Entry]) -> Entry | None:
    for entry in reversed(entries):
        if entry.role == STORY:
            return entry
    return None


def chance(entries: Sequence[Entry], by_tables: float) -> float:
    """A step of a story is as likely an attack as its story."""
    story = story_of(entries)
    return story.as_story_outcome["chance"] if story else by_tables


def decide(entries: Sequence[Entry]) -> Decision:
    """The counted disposition. The first rule that applies decides."""
    marked = by_mark(entries)
    failed = failures(entries)
    paused = [entry for entry in entries if entry.as_context.get("paused")]
    unmet = [entry for entry in entries if entry.as_context.get("unmet")]  # evidence that a skill demands
    doubted = Mark.INSTRUCTION in marked or Mark.ESCALATE in marked or failed or unmet
    story = story_of(entries)

    # A finding's own words and numbers prove nothing, but what the estate knows beyond them does.
    if Mark.POSTURE in marked and not doubted and direct_sources(entries).isdisjoint(OUTSIDE_EVIDENCE):
        return _because("dismiss", "posture", marked[Mark.POSTURE])
    if Mark.CLEARED in marked and (cleared := clearances(entries)) and not doubted:
        if paused:
            return _because("review", "paused", paused)
        return _because("dismiss", "cleared", cleared)
    if Mark.DIGEST in marked and not doubted:
        against = paused or Mark.KEEP in marked or Mark.DANGER in marked or unanswered(entries)
        if Mark.EXPECTED in marked and not (against or story):
            return _because("dismiss", "known_scanning", marked[Mark.EXPECTED])
        return _because("review", "digest", marked[Mark.DIGEST])
    if Mark.DANGER in marked:
        return _because("escalate", "direct_evidence", marked[Mark.DANGER])
    if Mark.ESCALATE in marked:
        return _because("escalate", "policy", marked[Mark.ESCALATE])
    if story and story.as_story_outcome["judged"] == "escalate":
        return _because("escalate", "story", [story])
    if Mark.INSTRUCTION in marked:
        return _because("review", "instruction", marked[Mark.INSTRUCTION])
    if failed:
        return _because("review", "failure", failed)
    if Mark.KEEP in marked:
        return _because("review", "held", marked[Mark.KEEP])
    if missing := unanswered(entries):
        return Decision("review", "incomplete", f"Not yet checked: {', '.join(missing)}.")
    if story and story.as_story_outcome["judged"] == "review":
        return _because("review", "unexplained" if story.as_story_outcome.get("young") else "story", [story])
    if Mark.BENIGN not in marked:
        if Mark.UNUSUAL in marked:
            return _because("review", "unexplained", marked[Mark.UNUSUAL])
        return Decision(
            "review",
            "unexplained",
            "There is no history of this yet, and nothing else shows that it is benign.",
        )
    if paused:
        return _because("review", "paused", paused)
    if story and story.as_story_outcome.get("by_model"):
        return _because("dismiss", "model_closed", [story])
    return _because("dismiss", "benign_evidence", [story] if story else marked[Mark.BENIGN])


def weigh(counted: Decision, entries: Sequence[Entry], verdict: Entry, authority: Authority) -> Decision:
    """What a model's verdict does to the counted decision."""
    stance, was = verdict.as_verdict["stance"], counted.disposition
    cites = (verdict.id,)
    if authority == Authority.NONE:
        return counted
    if stance == "attack" and was != "escalate":
        raised = "review" if was == "dismiss" else "escalate"
        return Decision(raised, "model_raised", f"The model sees an attack. {counted.text}", cites)
    if was == "dismiss":
        found_since = by_mark(entries).get(Mark.DANGER)
        if found_since and not clearances(entries):
            return _because("review", "found_in_debate", found_since)
        if stance == "undecided":
            return Decision("review", "model_undecided", "The model's debate reached no conclusion.", cites)
    if stance != "benign" or was == "dismiss":
        return counted
    if authority == Authority.GRANT and was == "escalate":
        return Decision("review", "model_lowered", f"The model sees no attack. {counted.text}", cites)
    if authority == Authority.GRANT and _may_close(entries, verdict):
        return Decision("dismiss", "model_closed", "The model found benign evidence, under a grant.", cites)
    rule = "model_dissent" if was == "escalate" else "model_benign"
    return Decision(was, rule, counted.text, counted.cites + cites)


def _may_close(entries: Sequence[Entry], verdict: Entry) -> bool:
    marked = by_mark(entries)
    affirmative = {entry.id for entry in marked.get(Mark.BENIGN, [])}
    forbidden = (
        any(mark in marked for mark in (Mark.INSTRUCTION, Mark.DANGER, Mark.ESCALATE, Mark.KEEP))
        or any(entry.as_context.get("paused") or entry.as_context.get("unmet") for entry in entries)
        or any(entry.as_move.get("invented") or entry.as_move.get("ungrounded") for entry in entries)
        or failures(entries)
        or unanswered(entries)
    )
    return not forbidden and not affirmative.isdisjoint(verdict.cites)
