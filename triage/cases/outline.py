"""A case as a short list of steps, however many episodes it has."""

from dataclasses import dataclass, field
from functools import cached_property

from triage.engine.profile import Profile
from triage.models import Case, Disposition, Episode, Membership

MOST_STEPS = 60
SHORT = 16  # steps that can be read one by one
LULL = 600  # seconds without a new step that end a phase


@dataclass
class Step:
    """A case's episodes of one rule on one host."""

    start: float
    end: float
    alerts: int = 0
    episodes: int = 0
    actors: set[str] = field(default_factory=set)
    rank: tuple[bool, bool, float, float, int] = (False, False, -1, -1, 0)
    lead: Episode = field(init=False)  # the gravest of them, which speaks for the step
    linked_because: str = ""

    @cached_property
    def tactic(self) -> str:
        return next(iter(Profile(**self.lead.profile).likely_tactics(self.lead.title)), "")

    @property
    def quiet(self) -> bool:
        """Its story took it in, and it adds nothing to the weight."""
        return bool(self.lead.story_id) and not (self.lead.heft or self.lead.strong)

    @property
    def example(self) -> str:
        return example(self.lead)


def example(episode: Episode) -> str:
    """The longest command or path among its alerts."""
    return max(episode.profile.get("shapes", {}).values(), key=len, default="")


@dataclass
class Stage:
    """Steps of one tactic in one phase. The gravest is told, and the rest are folded under it."""

    key: Step
    others: list[Step] = field(default_factory=list)

    @property
    def other_alerts(self) -> int:
        return sum(step.alerts for step in self.others)

    @property
    def other_hosts(self) -> int:
        return len({step.lead.host_id for step in self.others})


@dataclass
class Story:
    steps: list[Step]  # in time order
    left_out: int  # steps, the least grave, beyond MOST_STEPS
    shown: dict[int, int | None]  # every episode, with its investigation
    spans: list[tuple[float, float, int]]  # every episode's start, end and alerts

    @property
    def stages(self) -> list[Stage]:
        """One scan trips dozens of rules on every host, which must not bury the one `sudo` after it."""
        if len(self.steps) <= SHORT:
            return [Stage(step) for step in self.steps]
        phases: list[list[Step]] = []
        for step in self.steps:
            if not phases or step.start - phases[-1][-1].start > LULL:
                phases.append([])
            phases[-1].append(step)
        stages: list[Stage] = []
        for phase in phases:
            by_tactic: dict[str, Stage] = {}
            for step in sorted(phase, key=lambda step: (step.rank[:3], step.alerts), reverse=True):
                stands_out = step.tactic or step.lead.disposition == Disposition.ESCALATE
                stage = by_tactic.get(step.tactic) if stands_out else next(iter(by_tactic.values()), None)
                if stage:
                    stage.others.append(step)
                else:
                    by_tactic[step.tactic] = Stage(step)
            stages += by_tactic.values()
        for stage in stages:
            stage.others.sort(key=lambda step: step.start)
        return sorted(stages, key=lambda stage: stage.key.start)


def tell(case: Case, most: int | None = MOST_STEPS) -> Story:
    members = Episode.objects.filter(tenant=case.tenant_id, case=case)
    columns = (
        "pk investigation_id rule_id host_id actor start end alert_count disposition strong heft p_attack"
    )
    grouped: dict[tuple[int, int], Step] = {}
    shown, spans, escalate = {}, [], Disposition.ESCALATE.value
    rows = members.order_by("start", "pk").values_list(*columns.split())
    for pk, run, rule, host, actor, start, end, alerts, disposition, strong, heft, p_attack in rows:
        shown[pk] = run
        spans.append((start, end, alerts))
        step = grouped.get((rule, host)) or grouped.setdefault((rule, host), Step(start, end))
        step.end = max(step.end, end)
        step.alerts += alerts
        step.episodes += 1
        if actor:
            step.actors.add(actor)
        step.rank = max(step.rank, (disposition == escalate, strong, heft, p_attack or 0, -pk))
    # Every rule gets a place before any gets a second, so a wide scan cannot crowd out a quiet step.
    ranked = sorted(grouped, key=lambda key: grouped[key].rank, reverse=True)
    firsts = {key[0]: key for key in reversed(ranked)}
    gravest = [grouped[key] for key in sorted(ranked, key=lambda key: firsts[key[0]] != key)[:most]]
    by_lead = {-step.rank[-1]: step for step in gravest}
    leads = Episode.objects.filter(tenant=case.tenant_id).select_related("rule", "host", "investigation")
    for pk, lead in leads.in_bulk(by_lead).items():
        by_lead[pk].lead = lead
    links = Membership.objects.filter(case=case, episode__in=by_lead, left_at=None)
    for pk, reason in links.values_list("episode_id", "reason"):
        by_lead[pk].linked_because = reason
    return Story(sorted(gravest, key=lambda step: step.start), len(grouped) - len(gravest), shown, spans)
