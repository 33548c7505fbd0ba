"""What people have said of each signature, and which of it is trusted. The product's verdicts never are."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import orjson
from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from aisoc.tenancy.models import Role, Tenant
from triage.engine.policy import PRIOR_DAYS
from triage.learning.fingerprints import Fingerprint
from triage.models import Feedback

Verdict, Reason = Feedback.Verdict, Feedback.Reason
LIFE = timedelta(days=PRIOR_DAYS)
HOSTILE = (Verdict.ATTACK, Verdict.FAILED_ATTEMPT)
OF_THE_ACTOR = (Reason.KNOWN_SCANNER, Reason.EXPECTED_SERVICE_ACCOUNT)  # these excuse who, not what
Taught = tuple[tuple[str, ...], tuple[tuple[str, str], ...]]  # an attack's tactics; probes and their outcomes


def known(tenant: Tenant, as_of: datetime | None = None) -> QuerySet[Feedback]:
    """The feedback that stood at an instant, or stands now: each person's last word on each episode."""
    stood = Q(retired_at=None)
    if as_of:
        stood = (stood | Q(retired_at__gt=as_of)) & Q(known_at__lte=as_of)
    later = Feedback.objects.filter(
        stood, episode=OuterRef("episode"), author=OuterRef("author"), pk__gt=OuterRef("pk")
    )
    return Feedback.objects.filter(stood, ~Exists(later), tenant=tenant)


def census(rows: QuerySet[Feedback], as_of: datetime) -> dict[str, int]:
    """For a replay's method section. Every row is dated."""
    kept = rows.filter(Q(retired_at=None) | Q(retired_at__gt=as_of), known_at__lte=as_of)
    return {"kept": kept.count(), "dropped": rows.filter(known_at__gt=as_of).count(), "undated": 0}


@dataclass(slots=True, eq=False)
class Judgement:
    known_at: datetime
    id: int
    episode: int
    rule: int
    signature: int
    actor: str
    verdict: str
    reason: str
    author: str
    role: str
    overrules: bool
    fingerprint: Fingerprint
    statement: int | None = None
    taught: Taught | None = None  # read when it is first counted

    @property
    def expires_at(self) -> datetime:
        return self.known_at + LIFE

    @property
    def order(self) -> tuple[datetime, int]:
        """The id alone would not do, since a worker writes a large verdict's rows later."""
        return self.known_at, self.id

    @property
    def by_lead(self) -> bool:
        return Role(self.role).covers(Role.LEAD)

    @property
    def spreads(self) -> bool:
        """Whether it clears its behaviour beyond its own signature."""
        excused = self.reason != Reason.APPROVED_PENTEST and self.only_for != ""
        return (
            self.verdict == Verdict.BENIGN
            and excused
            and bool(self.fingerprint.behaviours)
            and not self.fingerprint.quiet
        )

    @property
    def only_for(self) -> str | None:
        return self.actor if self.reason in OF_THE_ACTOR else None

    def reaches(self, actor: str) -> bool:
        return self.only_for in (None, actor)

    def answers(self, hostile: "Judgement") -> bool:
        """A verdict on an older episode, or given earlier, cannot have taken the hostile one into account."""
        later = self.order > hostile.order
        return later and (
            self.episode == hostile.episode or self.fingerprint.start >= hostile.fingerprint.start
        )


@dataclass(slots=True)
class Prior:
    judgement: Judgement
    confirmed_by: str  # a lead, who may be its author, or a second analyst; empty if neither
    elsewhere: bool = False  # it is applied to the behaviour, not to the signature


class Record:
    """One signature's judgements, oldest first. The two functions tell what was said of others."""

    def __init__(
        self,
        judgements: list[Judgement],
        ended_by: Callable[[Judgement], Judgement | None] = lambda benign: None,
        seconded_by: Callable[[Judgement], str] = lambda benign: "",
    ) -> None:
        self.judgements = judgements
        self.hostile = [j for j in judgements if j.verdict in HOSTILE]
        self.priors: list[Prior] = []
        self.waiting: list[Judgement] = []  # for a lead or a second analyst
        self.contradicted: list[Judgement] = []
        self.ended: dict[Judgement, Judgement] = {}  # each by an attack elsewhere
        unopposed = []
        for benign in (j for j in judgements if j.verdict == Verdict.BENIGN):
            against = [
                h
                for h in self.hostile
                if h.fingerprint.overlaps(benign.fingerprint) and h.expires_at > benign.known_at
            ]
            if not all(benign.answers(hostile) for hostile in against):
                self.contradicted.append(benign)
            elif attack := ended_by(benign):
                self.ended[benign] = attack
            else:
                unopposed.append((benign, benign.overrules or bool(against)))
        by_author = defaultdict(list)
        for benign, _ in unopposed:
            by_author[benign.author].append(benign)
        for benign, contested in unopposed:
            confirmer = _confirmer(benign, by_author) or seconded_by(benign)
            if contested and not confirmer:
                self.waiting.append(benign)
            else:
                self.priors.append(Prior(benign, confirmer))

    @cached_property
    def prior_of(self) -> dict[Judgement, Prior]:
        return {prior.judgement: prior for prior in self.priors}

    @cached_property
    def unanswered(self) -> list[Judgement]:
        """Hostile verdicts that no trusted benign one has since overruled."""
        trusted = [*self.prior_of, *(benign for benign in self.ended if benign.by_lead)]
        return [
            h
            for h in self.hostile
            if not any(b.answers(h) and b.fingerprint.overlaps(h.fingerprint) for b in trusted)
        ]

    def nearest(
        self, fingerprint: Fingerprint, as_of: datetime, confirmed: bool = False
    ) -> tuple[Prior | None, str]:
        """The latest live prior like the fingerprint, and why it does not apply, if it does not."""
        live = [
            p for p in self.priors if p.judgement.expires_at > as_of and (p.confirmed_by or not confirmed)
        ]
        alike = [prior for prior in live if prior.judgement.fingerprint.does_as(fingerprint)] or live
        if not alike:
            return None, ""
        # Naming one that covers it alone gives the reader a decision that really is about this.
        for prior in reversed(alike):
            if not fingerprint.beyond(prior.judgement.fingerprint):
                return prior, ""
        return alike[-1], fingerprint.beyond(
            Fingerprint.union([prior.judgement.fingerprint for prior in alike])
        )


def _confirmer(benign: Judgement, by_author: dict[str, list[Judgement]]) -> str:
    if benign.by_lead:
        return benign.author
    for author, theirs in by_author.items():
        if author != benign.author and any(
            abs(other.known_at - benign.known_at) < LIFE
            and (other.episode == benign.episode or not benign.fingerprint.beyond(other.fingerprint))
            for other in theirs
        ):
            return author
    return ""


def read(rows: QuerySet[Feedback]) -> list[Judgement]:
    """Oldest first. A row without a fingerprint teaches nothing."""
    found = rows.order_by("known_at", "pk").values_list(
        *("known_at", "pk", "episode", "episode__rule", "episode__signature", "episode__actor"),
        *("verdict", "reason", "author", "role", "overrules", "statement", Cast("deed", TextField())),
    )
    return [
        Judgement(*columns, Fingerprint(**fingerprint), statement)  # type: ignore[call-arg]
        for *columns, statement, deed in found.iterator()
        if (fingerprint := orjson.loads(deed))
    ]
