"""A story's judgement arranged for reading."""

import re
from dataclasses import dataclass
from functools import cached_property

from django.urls import reverse

from triage.engine.ledger import Entry
from triage.engine.stories import judging
from triage.engine.stories.evidence import PIECES
from triage.models import Episode
from triage.models.stories import Judgement
from triage.store import stories
from triage.web.argument import LedgerView, Line

MOST_GROUNDS = 3
MOST_LINKED = 5  # episodes under one piece of evidence
# Each signal is a sentence that ends with its ATT&CK id.
AFTER_A_SIGNAL = re.compile(r"(?<=\d\)\.) (?!And \d+ more\.$)")


@dataclass
class Piece:
    line: Line
    added: float | None  # None for what demands a disposition, whatever the score
    episodes: list[int]

    @property
    def sentences(self) -> list[str]:
        return AFTER_A_SIGNAL.split(self.line.entry.text)


@dataclass
class Scale:
    """Positions, as percentages of its width."""

    review: float
    escalate: float
    score: float


class Weighing(LedgerView):
    def __init__(self, judgement: Judgement, elsewhere: bool = False) -> None:
        """`elsewhere` is for a page that does not hold the ledger, whose citations must lead to it."""
        url = reverse("judgement", args=[judgement.pk]) if elsewhere else ""
        super().__init__(stories.ledger(judgement), url)
        self.judgement = judgement
        self.opening, self.closing = self.ledger.entries[0], self.ledger.entries[-1]
        self.heard = judging.reading_in(self.ledger.entries)
        self.moved = judging.moved_in(self.ledger.entries)
        self.score = round(self.closing.as_decision["score"] + self.moved, 3)
        self.review_at, self.escalate_at = (
            self.opening.as_story["review_at"],
            self.opening.as_story["escalate_at"],
        )

    def question(self, probe: str) -> str:
        return PIECES[probe].question if probe in PIECES else super().question(probe)

    @cached_property
    def pieces(self) -> list[Piece]:
        """What demands a disposition first, then from what added most to what took most away."""
        found = [
            Piece(line, self._added(line.entry), line.entry.facts.get("episodes", []))
            for line in self.lines.values()
            if line.entry.kind in ("context", "probe") and line.entry is not self.opening
        ]
        return sorted(found, key=lambda piece: (piece.added is not None, -(piece.added or 0)))

    def _added(self, entry: Entry) -> float | None:
        """A reading that only ranks is no part of the sum that is held against the thresholds."""
        return (self.moved or None) if entry is self.heard else entry.as_probe.get("added")

    @property
    def weighed(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.added is not None]

    @property
    def _incriminating(self) -> list[Piece]:
        decided = self.judgement.disposition
        demands = [piece for piece in self.pieces if piece.line.entry.as_bound.get("floor") == decided]
        return [*demands[:2], *(piece for piece in self.weighed if (piece.added or 0) > 0)][:MOST_GROUNDS]

    @property
    def _reassuring(self) -> list[Piece]:
        return [piece for piece in reversed(self.weighed) if (piece.added or 0) < 0]

    @property
    def grounds(self) -> list[Piece]:
        return self._reassuring if self.judgement.disposition == "dismiss" else self._incriminating

    @property
    def against(self) -> list[Piece]:
        if self.judgement.disposition == "dismiss":
            return self._incriminating
        young = [piece for piece in self.pieces if piece.line.entry.as_bound.get("young")]
        rollout = [piece for piece in self.pieces if piece.line.entry.as_bound.get("rollout")]
        return (
            rollout + self._reassuring + (young if self.closing.as_decision["rule"] != "no_history" else [])
        )

    @property
    def held_back(self) -> bool:
        """Its weight would escalate it, but the same has just begun on other hosts."""
        return self.judgement.disposition == "review" and self.score >= self.escalate_at

    @property
    def says_why(self) -> bool:
        """Whether the gate's sentence is more than its grounds over again."""
        return not self.grounds or self.closing.as_decision["rule"] not in ("weight", "step")

    @property
    def challenge(self) -> Line | None:
        return self._last("adversary", "challenge")

    @property
    def way_out(self) -> str:
        if self.held_back:
            return "A rollout is not escalated by its weight. Hostile content on any host would escalate it."
        if self.closing.as_decision["rule"] == "step":
            return "One of its steps keeps it, whatever the story weighs. Only your verdict clears that."
        if self.closing.as_decision["rule"].startswith("model_"):
            return "The model's reading decided it. Your verdict overrules that."
        if self.closing.as_decision["rule"] == "no_history":
            return "Nothing is dismissed on the first day. Your verdict clears it."
        again = "It is weighed again as it grows, and when a step of it is cleared."
        if self.judgement.disposition == "escalate":
            return f"It would drop to review below a weight of {self.escalate_at:.1f}. {again}"
        return f"Another {self.escalate_at - self.score:.1f} of weight would escalate it. {again}"

    @property
    def scale(self) -> Scale:
        low = min(self.score, self.review_at)
        span = max(self.score, self.escalate_at) - low or 1
        marks = (self.review_at, self.escalate_at, self.score)
        return Scale(*(round(12 + 76 * (mark - low) / span, 1) for mark in marks))

    def with_episodes(self) -> list[tuple[Piece, list[Episode], int]]:
        """Each piece with the first episodes that it rests on, and how many more there are."""
        wanted = {pk for piece in self.pieces for pk in piece.episodes[:MOST_LINKED]}
        known = Episode.objects.filter(tenant=self.judgement.tenant_id).select_related("rule").in_bulk(wanted)
        return [
            (
                piece,
                [known[pk] for pk in piece.episodes[:MOST_LINKED] if pk in known],
                len(piece.episodes[MOST_LINKED:]),
            )
            for piece in self.pieces
        ]
