"""Changes to memory: what a verdict adds to it, and a lead's edits."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from kb.containment import instruction_in
from kb.memory import CODES, MOST_TEXT
from kb.models import Revision, Statement
from triage.engine.entities import EVERYWHERE
from triage.engine.words import clip
from triage.learning import records, statements
from triage.learning.statements import Key, Remembered
from triage.models import Episode, HostAlias, Investigation
from triage.store import ledgers, sql
from triage.store.ids import listed

MOST_NEEDED = 10
LONGEST = timedelta(days=366)
MOST_OF_A_SCOPE = 3


@dataclass(frozen=True)
class Draft:
    """A statement that a verdict would make or concur with."""

    reason: str
    scope: str
    value: str
    label: str

    @property
    def about(self) -> str:
        return f"{self.scope}:{self.value}"

    def covers(self, episode: Episode) -> bool:
        entities = episode.profile.get("entities", ())
        return (self.scope, self.value) in statements.keys(
            episode.rule_id, episode.host_id, episode.actor, entities
        )

    def existing(self, tenant: Tenant) -> QuerySet[Statement]:
        return Statement.objects.filter(
            tenant=tenant, reason=self.reason, scope=self.scope, value=self.value, retired_at=None
        )


def drafts(episode: Episode, reason: str) -> list[Draft]:
    """What the reason could be about in this episode, likeliest first."""
    if reason not in CODES:
        return []
    own = set(
        HostAlias.objects.filter(tenant=episode.tenant_id, host=episode.host_id).values_list(
            "value", flat=True
        )
    )
    named = sorted(episode.profile.get("entities", ()), key=lambda entity: entity[1] != episode.actor)
    labels: dict[Key, str] = {
        (kind, value): value
        for kind, value in named
        if value not in EVERYWHERE and (kind != "address" or value not in own)
    }
    labels["host", str(episode.host_id)] = episode.host.name
    labels["rule", str(episode.rule_id)] = episode.rule.title
    found = []
    for scope in CODES[reason].scopes:
        # A name comes from an alert, and a statement repeats it in other episodes' prompts.
        fit = [
            (v, label) for (kind, v), label in labels.items() if kind == scope and not instruction_in(label)
        ]
        found += [Draft(reason, scope, value, clip(label, 200)) for value, label in fit[:MOST_OF_A_SCOPE]]
    return found


@dataclass(frozen=True)
class Offer:
    draft: Draft
    remembered: Remembered  # as it would stand once the caller had concurred
    episodes: int  # past ones within its scope
    attacks: int  # those of them that an analyst judged an attack


def foresee(caller: Caller, draft: Draft) -> Offer:
    tenant, now = caller.tenant, timezone.now()
    found = [r for r in statements.in_brief(tenant, draft.existing(tenant), now) if not _lapsed(r)]
    remembered = found[0] if found else Remembered(Statement(tenant=tenant, **vars(draft)), now)
    remembered.concurring[caller.name] = now
    touched = statements.touched(tenant, draft.scope, draft.value)
    attacks = records.known(tenant).filter(verdict=records.Verdict.ATTACK, episode__in=touched)
    return Offer(draft, remembered, touched.count(), attacks.values("episode").distinct().count())


def remember(tenant: Tenant, draft: Draft, known_at: datetime) -> Statement:
    for remembered in statements.as_edited(tenant, draft.existing(tenant), known_at).values():
        if not _lapsed(remembered):
            return remembered.statement
        draft.existing(tenant).update(retired_at=known_at)
    return Statement.objects.create(tenant=tenant, known_at=known_at, **vars(draft))


def _lapsed(remembered: Remembered) -> bool:
    """An expiry that a lead set is final, so new feedback starts a new statement."""
    return remembered.revision is not None and remembered.revision.expires_at <= remembered.as_of


@transaction.atomic
def edit(
    caller: Caller,
    statement: Statement,
    text: str | None = None,
    needed: int | None = None,
    expires_at: datetime | None = None,
) -> None:
    """What is not given stays as it is."""
    caller.require(Role.LEAD)
    sql.lock_tenant(caller.tenant.pk)
    statement = caller.access(Statement, statement.pk)
    was, now = statements.one(statement), timezone.now()
    text = was.text if text is None else " ".join(text.split())
    needed = was.needed if needed is None else needed
    expires_at = expires_at or was.expires_at
    if statement.retired_at:
        raise Refused("A retired statement cannot be edited.")
    if not 0 < len(text) <= MOST_TEXT or not 0 < needed <= MOST_NEEDED:
        raise Refused(f"A statement has 1 to {MOST_TEXT} characters, and needs 1 to {MOST_NEEDED} analysts.")
    if found := instruction_in(text):
        raise Refused(f"A statement says what is so. This reads as an instruction to the model: “{found}”.")
    if not now < expires_at <= now + LONGEST:
        raise Refused("The expiry must lie within the coming year. To end it now, retire it.")
    Revision.objects.create(
        tenant=caller.tenant,
        statement=statement,
        text=text,
        needed=needed,
        expires_at=expires_at,
        author=caller.name,
        known_at=now,
    )
    log_change(caller, "memory.edit", f"statement {statement.pk}", text=text, needed=needed)


def uses(statement: Statement) -> QuerySet[Investigation]:
    """The counted investigations that were given it, found in their own ledgers."""
    runs = Investigation.objects.filter(
        tenant=statement.tenant_id,
        episode__in=statements.touched(statement.tenant_id, statement.scope, statement.value),
        knowledge_as_of__gte=statement.known_at,
        parent=None,
    )
    # Quotes within text are escaped, so only the entry's own field can match.
    given = ledgers.holding(statement.tenant_id, runs, "context", f',"statement":{statement.pk},')
    return Investigation.objects.filter(tenant=statement.tenant_id, pk__in=listed({pk for pk, _ in given}))
