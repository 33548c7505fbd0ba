"""A case as a short list of steps, however many episodes it has."""

from dataclasses import dataclass, field

from triage.engine.profile import Profile
from triage.models import Case, Disposition, Episode, Membership

MOST_STEPS = 60


@dataclass
class Step:
    """A case's episodes of one rule on one host."""

    start: float
    end: float
    alerts: int = 0
    episodes: int = 0
    actors: set[str] = field(default_factory=set)
    rank: tuple[bool, bool, float, int] = (False, False, -1, 0)
    lead: Episode = field(init=False)  # the gravest of them, which speaks for the step
    linked_because: str = ""

    @property
    def tactic(self) -> str:
        return next(iter(Profile(**self.lead.profile).likely_tactics(self.lead.rule.title)), "")

    @property
    def example(self) -> str:
        return max(self.lead.profile.get("shapes", {}).values(), key=len, default="")


@dataclass
class Story:
    steps: list[Step]  # in time order
    left_out: int  # steps, the least grave, beyond MOST_STEPS
    shown: dict[int, int | None]  # every episode, with its investigation
    spans: list[tuple[float, float, int]]  # every episode's start, end and alerts


def tell(case: Case, most: int | None = MOST_STEPS) -> Story:
    members = Episode.objects.filter(tenant=case.tenant_id, case=case)
    columns = "pk investigation_id rule_id host_id actor start end alert_count disposition strong p_attack"
    grouped: dict[tuple[int, int], Step] = {}
    shown, spans = {}, []
    for row in members.order_by("start", "pk").values_list(*columns.split(), named=True):
        shown[row.pk] = row.investigation_id
        spans.append((row.start, row.end, row.alert_count))
        step = grouped.setdefault((row.rule_id, row.host_id), Step(row.start, row.end))
        step.end = max(step.end, row.end)
        step.alerts += row.alert_count
        step.episodes += 1
        step.actors |= {row.actor} - {""}
        step.rank = max(
            step.rank, (row.disposition == Disposition.ESCALATE, row.strong, row.p_attack or 0, -row.pk)
        )
    gravest = sorted(grouped.values(), key=lambda step: step.rank, reverse=True)[:most]
    by_lead = {-step.rank[-1]: step for step in gravest}
    leads = Episode.objects.filter(tenant=case.tenant_id).select_related("rule", "host", "investigation")
    for pk, lead in leads.in_bulk(by_lead).items():
        by_lead[pk].lead = lead
    links = Membership.objects.filter(case=case, episode__in=by_lead, left_at=None)
    for pk, reason in links.values_list("episode_id", "reason"):
        by_lead[pk].linked_because = reason
    return Story(sorted(gravest, key=lambda step: step.start), len(grouped) - len(gravest), shown, spans)
