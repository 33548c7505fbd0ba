"""Memory as of an instant: each statement with the feedback behind it and against it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.db.models import Q, QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from kb.memory import CODES, Code
from kb.models import Revision, Statement
from triage.learning import kept, records
from triage.learning.fingerprints import Fingerprint
from triage.models import Episode, Feedback, Mention
from triage.store import ids

Key = tuple[str, str]  # a scope and a value
NAMED = ("process", "user", "address")
STATES = {
    "conflict": "In conflict",
    "waiting": "Waiting for analysts",
    "active": "In use",
    "expired": "Expired",
    "withdrawn": "Withdrawn",
    "retired": "Retired",
}


def keys(rule: int, host: int, actor: str, entities: Iterable[list[str]]) -> list[Key]:
    """Everything that a statement about an episode can be about."""
    named = [(kind, value) for kind, value in entities if kind in NAMED]
    acting = [("user", actor), ("address", actor)] if actor else []
    return list(dict.fromkeys([*acting, *named, ("host", str(host)), ("rule", str(rule))]))


def touched(tenant: Tenant | int, scope: str, value: str) -> QuerySet[Episode]:
    """The episodes whose `keys` hold this one."""
    episodes = Episode.objects.filter(tenant=tenant)
    if scope not in NAMED:
        return episodes.filter(**{scope: value})
    named = Q(pk__in=Mention.objects.filter(tenant=tenant, kind=scope, value=value).values("episode"))
    return episodes.filter(named if scope == "process" else named | Q(actor=value))


@dataclass
class Remembered:
    statement: Statement
    as_of: datetime
    revision: Revision | None = None
    sources: list[Feedback] = field(default_factory=list)  # oldest first
    against: list[Feedback] = field(default_factory=list)

    @property
    def code(self) -> Code:
        return CODES[self.statement.reason]

    @property
    def key(self) -> Key:
        return self.statement.scope, self.statement.value

    @property
    def text(self) -> str:
        if self.revision:
            return self.revision.text
        return self.code.sentence(self.statement.scope, self.statement.label)

    @property
    def needed(self) -> int:
        return self.revision.needed if self.revision else self.code.needed

    @cached_property
    def concurring(self) -> dict[str, datetime]:
        """When each analyst last said so. Unless a lead has set the expiry, old word lapses."""
        latest = {row.author: row.known_at for row in self.sources}
        return {who: at for who, at in latest.items() if self.revision or at + self.code.life > self.as_of}

    @cached_property
    def expires_at(self) -> datetime:
        if self.revision:
            return self.revision.expires_at
        times = self.concurring.values() or [max((r.known_at for r in self.sources), default=self.as_of)]
        return sorted(times, reverse=True)[: self.needed][-1] + self.code.life

    @property
    def state(self) -> str:
        if self.statement.retired_at and self.statement.retired_at <= self.as_of:
            return "retired"
        if not self.sources:
            return "withdrawn"
        if self.expires_at <= self.as_of:
            return "expired"
        if self.against:
            return "conflict"
        return "active" if self.agreed else "waiting"

    @property
    def agreed(self) -> bool:
        return len(self.concurring) >= self.needed

    @property
    def standing(self) -> str:
        return STATES[self.state]

    @cached_property
    def fingerprints(self) -> dict[int, list[Fingerprint]]:
        """What was judged, by rule."""
        found = defaultdict(list)
        for row in self.sources:
            found[row.episode.rule_id].append(Fingerprint(**row.deed))
        return dict(found)


def known(tenant: Tenant, as_of: datetime) -> QuerySet[Statement]:
    standing = Q(retired_at=None) | Q(retired_at__gt=as_of)
    return Statement.objects.filter(standing, tenant=tenant, known_at__lte=as_of)


def listed(tenant: Tenant, state: str = "") -> list[Remembered]:
    """As they stand now, those that need attention first."""
    found = recall(tenant, Statement.objects.filter(tenant=tenant).order_by("-pk"), timezone.now())
    return sorted((r for r in found if state in ("", r.state)), key=lambda r: list(STATES).index(r.state))


def one(statement: Statement) -> Remembered:
    return recall(statement.tenant, [statement], timezone.now())[0]


def as_edited(tenant: Tenant, statements: Iterable[Statement], as_of: datetime) -> dict[int, Remembered]:
    """By id, and without the feedback behind them or against them."""
    found = {statement.pk: Remembered(statement, as_of) for statement in statements}
    edits = Revision.objects.filter(tenant=tenant, statement__in=found, known_at__lte=as_of)
    for revision in edits.order_by("known_at", "pk"):
        found[revision.statement_id].revision = revision
    return found


def recall(tenant: Tenant, statements: Iterable[Statement], as_of: datetime) -> list[Remembered]:
    return _recall(tenant, as_edited(tenant, statements, as_of), as_of, Q())


def in_brief(tenant: Tenant, statements: Iterable[Statement], as_of: datetime) -> list[Remembered]:
    """As `recall`, but `sources` may leave out those that say nothing more than another."""
    found = as_edited(tenant, statements, as_of)
    rules = kept.by_rule(tenant, as_of) if found else None
    if rules is None:
        return _recall(tenant, found, as_of, Q())
    speaking = ids.listed(judgement.id for rule in rules.values() for judgement in rule.speakers)
    return _recall(tenant, found, as_of, Q(pk__in=speaking))


def _recall(tenant: Tenant, found: dict[int, Remembered], as_of: datetime, among: Q) -> list[Remembered]:
    if not found:
        return []
    rows = records.known(tenant, as_of).select_related("episode").order_by("known_at", "pk")
    for row in rows.filter(among, statement__in=found).defer("episode__profile"):
        found[row.statement_id or 0].sources.append(row)
    if benign := [r for r in found.values() if r.code.side == "benign" and r.sources]:
        oldest = as_of - max(remembered.code.life for remembered in benign)
        attacks = rows.filter(verdict=records.Verdict.ATTACK, known_at__gt=oldest)
        _oppose(benign, attacks.filter(_within(tenant, [remembered.key for remembered in benign])))
    return list(found.values())


def _within(tenant: Tenant, scopes: list[Key]) -> Q:
    """Feedback that may be within one of these scopes, so that a flood's is not read for nothing."""
    named = [value for scope, value in scopes if scope in NAMED]
    mentions = Mention.objects.filter(tenant=tenant, value__in=named).values("episode")
    within = Q(episode__in=mentions) | Q(episode__actor__in=named)
    for column in ("rule", "host"):
        within |= Q(**{f"episode__{column}__in": [value for scope, value in scopes if scope == column]})
    return within


def _oppose(benign: Iterable[Remembered], attacks: Iterable[Feedback]) -> None:
    """An attack within a benign statement's scope contradicts it, until a lead saves the statement again."""
    by_key = defaultdict(list)
    for row in attacks:
        episode = row.episode
        for key in keys(episode.rule_id, episode.host_id, episode.actor, episode.profile.get("entities", ())):
            by_key[key].append(row)
    for remembered in benign:
        since = remembered.as_of - remembered.code.life
        if remembered.revision:
            since = max(since, remembered.revision.known_at)
        # What is said of a host covers only the rules that were judged there.
        anything = remembered.statement.scope != "host"
        remembered.against = [
            row
            for row in by_key[remembered.key]
            if row.known_at > since and (anything or row.episode.rule_id in remembered.fingerprints)
        ]
