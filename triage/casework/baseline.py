"""The first day's recurring noise, grouped so that a lead can clear it in bulk."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from django.db.models import Count, Max, QuerySet, Window
from django.db.models.functions import RowNumber

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from triage.casework import consequences, feedback, recording
from triage.engine.policy import AFTERMATH, RECURS
from triage.engine.shapes import key
from triage.learning import records
from triage.models import Case, Disposition, Episode, Feedback, Host, Investigation
from triage.store.ids import listed

AT_ONCE = 100  # episodes that a request clears itself; each is investigated again
LATEST = 200  # of a signature's episodes, those that show whether a command recurs


@dataclass(slots=True)
class Member:
    """What the page needs of an episode. It costs a tenth of a model instance."""

    pk: int
    tenant: int
    investigation: int | None
    signature: int
    story: int | None
    case: int | None
    host: int
    actor: str
    alerts: int
    severity: str
    gate_rule: str | None
    shapes: dict[str, str]
    commands: bool

    @classmethod
    def of(cls, e: Episode) -> "Member":
        return cls(
            *(e.pk, e.tenant_id, e.investigation_id, e.signature_id, e.story_id, e.case_id, e.host_id),
            *(e.actor, e.alert_count, e.severity, e.investigation.gate_rule if e.investigation else None),
            *(e.profile.get("shapes", {}), bool(e.profile.get("commands"))),
        )

    @property
    def doubted(self) -> bool:
        """Held for how it behaves, such as never resting. A sensor's rating is only a caution."""
        return self.gate_rule == "held" and self.severity != "critical"


class Group:
    """Episodes of one rule, and of the same commands if it has any. The oldest is first."""

    def __init__(self, id: str, episodes: Iterable[Episode] = ()) -> None:
        self.id, self.members = id, [Member.of(episode) for episode in episodes]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Group) and (self.id, self.members) == (other.id, other.members)

    @cached_property
    def episodes(self) -> list[Episode]:
        return load(self.members)

    @cached_property
    def first(self) -> Episode:
        return load(self.members[:1])[0]

    @cached_property
    def hosts(self) -> list[str]:
        ids = listed({member.host for member in self.members})
        return sorted(set(Host.objects.filter(pk__in=ids).values_list("name", flat=True)))

    @property
    def actors(self) -> list[str]:
        return sorted({member.actor for member in self.members} - {""})

    @property
    def alerts(self) -> int:
        return sum(member.alerts for member in self.members)

    @property
    def examples(self) -> list[str]:
        return list({shape: shown for m in self.members for shape, shown in m.shapes.items()}.values())

    @property
    def caution(self) -> str:
        """Why one of them was kept for more than being new, if any was."""
        held = next((member for member in self.members if member.gate_rule == "held"), None)
        runs = Investigation.objects.values_list("reason", flat=True)
        return runs.get(tenant=held.tenant, pk=held.investigation or 0) if held else ""


def load(members: Sequence[Member]) -> list[Episode]:
    if not members:
        return []
    episodes = Episode.objects.filter(tenant=members[0].tenant, pk__in=listed(m.pk for m in members))
    return list(episodes.select_related("rule", "host", "investigation").order_by("start", "pk"))


def mark(tenant: Tenant) -> int:
    """Taken before the groups are read, and given to `clear`, so that only what was shown is cleared."""
    return Investigation.objects.filter(tenant=tenant).aggregate(last=Max("pk"))["last"] or 0


def groups(tenant: Tenant, up_to: int | None = None) -> list[Group]:
    """Largest first. Anything with a sign of attack, or near an escalation, is left for a person to read."""
    judged = recording.unwritten(tenant)
    queued = _queued(tenant, up_to).exclude(pk__in=listed(judged))
    # Clearing the rest of a group would make a prior that closes the doubted ones too.
    offered = [group for group in _grouped(tenant, queued) if not any(m.doubted for m in group.members)]
    local = [group for group in offered if _is_local(group)]
    history = _commands(tenant, {member.signature for group in local for member in group.members})
    for group in local:
        group.members = [m for m in group.members if _recurs(m, history[m.signature])]
    entangled = _entangled(tenant, judged.union(m.pk for group in offered for m in group.members))
    for group in offered:
        steps = {m.signature for m in group.members if m.story in entangled}
        group.members = [m for m in group.members if m.signature not in steps]
    return sorted((group for group in offered if group.members), key=lambda group: -len(group.members))


def _queued(tenant: Tenant, up_to: int | None) -> QuerySet[Episode]:
    attacked = records.known(tenant).filter(verdict__in=records.HOSTILE).values("episode__signature")
    queued = (
        consequences.unjudged(tenant)
        .filter(
            disposition=Disposition.REVIEW, due_at=None, signature__held_since=None, case__digest_day=None
        )
        .exclude(case__disposition=Disposition.ESCALATE)
        .exclude(signature__in=attacked)
        .exclude(investigation__gate_rule__in=("failure", "model_raised"))
    )
    return queued if up_to is None else queued.filter(investigation__lte=up_to)


def _grouped(tenant: Tenant, queued: QuerySet[Episode]) -> Iterable[Group]:
    escalated = Episode.objects.filter(
        tenant=tenant, disposition=Disposition.ESCALATE, case__status__in=Case.ACTIVE
    )
    alarms = defaultdict(list)
    for host, start, end in escalated.values_list("host", "start", "end"):
        alarms[host].append((start, end))
    rows: QuerySet[Any, Any] = queued.values_list(
        *("pk", "tenant", "investigation", "signature", "story", "case", "host", "actor", "alert_count"),
        *("severity", "investigation__gate_rule", "rule", "start", "end", "profile"),
    )
    found: dict[int, Group] = {}
    named = cache(key)
    for *columns, rule, start, end, profile in rows.order_by("start", "pk").iterator():
        member = Member(*columns, profile.get("shapes", {}), bool(profile.get("commands")))  # type: ignore[call-arg]
        near = any(
            since <= end and start <= until + AFTERMATH for since, until in alarms.get(member.host, ())
        )
        if not (near or profile.get("signals") or (member.commands and profile.get("more_shapes"))):
            name = named(rule, *(sorted(member.shapes) if member.commands else ()))
            if name not in found:
                found[name] = Group(f"{name % 2**64:016x}")
            found[name].members.append(member)
    return found.values()


def _is_local(group: Group) -> bool:
    return len({member.host for member in group.members}) < RECURS


def _entangled(tenant: Tenant, offered: set[int]) -> set[int | None]:
    """The stories with a step that is not on offer. Their routine-looking steps are evidence in a case."""
    steps = consequences.unjudged(tenant).filter(story__isnull=False, case__gathers="")
    return {story for pk, story in steps.values_list("pk", "story") if pk not in offered}


def _commands(tenant: Tenant, signatures: set[int]) -> dict[int, Counter[frozenset[str]]]:
    """How many of each signature's latest episodes ran each set of them."""
    # With the tenant named here too, SQLite would leave the narrower index.
    placed = Episode.objects.filter(signature__in=listed(signatures)).annotate(
        place=Window(RowNumber(), partition_by="signature", order_by="-end"),
        among=Window(Count("pk"), partition_by="signature"),
    )
    latest = placed.filter(place__lte=LATEST, among__gte=RECURS).values_list("pk", flat=True)
    episodes = Episode.objects.filter(tenant=tenant, pk__in=listed(latest))
    found: dict[int, Counter[frozenset[str]]] = defaultdict(Counter)
    for signature, profile in episodes.values_list("signature", "profile").iterator():
        found[signature][frozenset(profile.get("shapes", ()))] += 1
    return found


def _recurs(member: Member, history: Counter[frozenset[str]]) -> bool:
    # A busy signature says nothing of one command, so count only the episodes that ran it.
    commands = set(member.shapes) if member.commands else set()
    return sum(times for ran, times in history.items() if commands <= ran) >= RECURS


def clear(
    caller: Caller,
    ids: Collection[str],
    up_to: int,
    reason: str = "",
    note: str = "",
    at_once: int | None = None,
) -> list[Group]:
    """Judges the groups' episodes benign, which makes priors. Each group can be withdrawn on its own.

    If they are more than `at_once`, a worker does it.
    """
    caller.require(Role.LEAD)
    opinion = feedback.Opinion(Feedback.Verdict.BENIGN, reason, note or "Cleared in the baseline.", about="")
    tenant, wanted = caller.tenant, set(ids)
    recording.write_rows(tenant)
    chosen = [group for group in groups(tenant, up_to) if group.id in wanted]
    with recording.locked(tenant):
        # The groups were read without the lock, so leave out what has been judged or has changed since.
        read = listed(member.pk for group in chosen for member in group.members)
        still = set(_queued(tenant, up_to).filter(pk__in=read).values_list("pk", flat=True))
        for group in chosen:
            group.members = [member for member in group.members if member.pk in still]
        chosen = [group for group in chosen if group.members]
        if at_once is None or len(still) <= at_once:
            for group in chosen:
                feedback.judge_episodes(caller, group.episodes, opinion)
            consequences.carry_out(tenant, consequences.still_queued(tenant, still))
        else:
            for group in chosen:
                shown = {member.pk: member.investigation for member in group.members}
                feedback.judge_later(caller, shown, {member.case or 0 for member in group.members}, opinion)
    return chosen
