"""The first day's recurring noise, grouped so that a lead can clear it in bulk."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Max

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from triage.casework import consequences, feedback
from triage.due import Cause
from triage.engine.policy import AFTERMATH, RECURS
from triage.engine.profile import Profile
from triage.engine.shapes import key
from triage.learning import records
from triage.models import Case, Disposition, Episode, Feedback, Investigation
from triage.store import profiles, sql


@dataclass
class Group:
    """Episodes of one rule, and of the same commands if it has any."""

    id: str
    episodes: list[Episode] = field(default_factory=list)

    @property
    def first(self) -> Episode:
        return self.episodes[0]

    @property
    def hosts(self) -> list[str]:
        return sorted({episode.host.name for episode in self.episodes})

    @property
    def actors(self) -> list[str]:
        return sorted({episode.actor for episode in self.episodes} - {""})

    @property
    def alerts(self) -> int:
        return sum(episode.alert_count for episode in self.episodes)

    @property
    def examples(self) -> list[str]:
        shapes = {shape: shown for e in self.episodes for shape, shown in e.profile.get("shapes", {}).items()}
        return list(shapes.values())

    @property
    def caution(self) -> str:
        """Why one of them was kept for more than being new, if any was."""
        held = (
            e.investigation for e in self.episodes if e.investigation and e.investigation.gate_rule == "held"
        )
        return next((investigation.reason for investigation in held), "")


def mark(tenant: Tenant) -> int:
    """Taken before the groups are read, and given to `clear`, so that only what was shown is cleared."""
    return Investigation.objects.filter(tenant=tenant).aggregate(last=Max("pk"))["last"] or 0


def groups(tenant: Tenant, up_to: int | None = None) -> list[Group]:
    """Largest first. Anything with a sign of attack, or near an escalation, is left for a person to read."""
    episodes = Episode.objects.filter(tenant=tenant)
    escalated = episodes.filter(disposition=Disposition.ESCALATE, case__status__in=Case.ACTIVE)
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
    if up_to is not None:
        queued = queued.filter(investigation__lte=up_to)
    alarms = defaultdict(list)
    for host, start, end in escalated.values_list("host", "start", "end"):
        alarms[host].append((start, end))
    found: dict[int, Group] = {}
    for episode in queued.select_related("rule", "host", "investigation").order_by("start", "pk"):
        profile = Profile(**episode.profile)
        near = any(
            start <= episode.end and episode.start <= end + AFTERMATH
            for start, end in alarms[episode.host_id]
        )
        if not (near or profile.signals or (profile.commands and profile.more_shapes)):
            name = key(episode.rule_id, *(sorted(profile.shapes) if profile.commands else ()))
            found.setdefault(name, Group(f"{name % 2**64:016x}")).episodes.append(episode)
    # Clearing the rest of a group would make a prior that closes the doubted ones too.
    offered = [group for group in found.values() if not any(map(_doubted, group.episodes))]
    local = [group for group in offered if len(group.hosts) < RECURS]
    history = _commands(tenant, {episode.signature_id for group in local for episode in group.episodes})
    for group in local:
        group.episodes = [e for e in group.episodes if _recurs(e, history[e.signature_id])]
    entangled = _entangled(tenant, [episode for group in offered for episode in group.episodes])
    for group in offered:
        steps = {e.signature_id for e in group.episodes if e.story_id in entangled}
        group.episodes = [e for e in group.episodes if e.signature_id not in steps]
    return sorted((group for group in offered if group.episodes), key=lambda group: -len(group.episodes))


def _doubted(episode: Episode) -> bool:
    """Held for how it behaves, such as never resting. A sensor's rating is only a caution."""
    held = episode.investigation is not None and episode.investigation.gate_rule == "held"
    return held and episode.severity != "critical"


def _entangled(tenant: Tenant, offered: list[Episode]) -> set[int | None]:
    """The stories with a step that is not on offer. Their routine-looking steps are evidence in a case."""
    ids = {episode.pk for episode in offered}
    steps = consequences.unjudged(tenant).filter(story__isnull=False, case__gathers="")
    return {story for pk, story in steps.values_list("pk", "story") if pk not in ids}


def _commands(tenant: Tenant, signatures: set[int]) -> dict[int, list[set[str]]]:
    """Those of each signature's latest episodes. "+ 0" keeps SQLite on the narrower index."""
    among, wanted = sql.among(signatures)
    statement = f"""SELECT signature_id, CAST(profile AS text) FROM triage_episode WHERE id IN (
        SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY signature_id ORDER BY "end" DESC) AS place
            FROM triage_episode WHERE signature_id {among} AND tenant_id + 0 = %s) AS latest
        WHERE place <= 200)"""
    found = defaultdict(list)
    for signature, profile in sql.rows(statement, wanted, tenant.pk):
        found[signature].append(set(profiles.read(profile).shapes))
    return found


def _recurs(episode: Episode, history: list[set[str]]) -> bool:
    # A busy signature says nothing of one command, so count only the episodes that ran it.
    commands = set(episode.profile.get("shapes", ())) if episode.profile.get("commands") else set()
    return sum(commands <= ran for ran in history) >= RECURS


@transaction.atomic
def clear(caller: Caller, ids: Collection[str], up_to: int, reason: str = "", note: str = "") -> list[Group]:
    """Judges the groups' episodes benign, which makes priors. Each group can be withdrawn on its own."""
    caller.require(Role.LEAD)
    sql.lock_tenant(caller.tenant.pk)
    opinion = feedback.Opinion(Feedback.Verdict.BENIGN, reason, note or "Cleared in the baseline.", about="")
    chosen = [group for group in groups(caller.tenant, up_to) if group.id in ids]
    for group in chosen:
        feedback.judge_episodes(caller, group.episodes, opinion)
    # A case that still holds something else stays open, and must not keep what was cleared.
    cleared = [episode.pk for group in chosen for episode in group.episodes]
    waiting = Episode.objects.filter(tenant=caller.tenant, pk__in=cleared, case__status__in=Case.ACTIVE)
    consequences.close_if_explained(caller.tenant, waiting.values_list("pk", flat=True), Cause.CLEARED)
    return chosen
