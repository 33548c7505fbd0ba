"""Where something is going on, so that what was benign on a quiet day is not taken on trust."""

from collections import defaultdict
from datetime import datetime
from functools import cached_property
from heapq import merge
from typing import NamedTuple

from django.db.models import Q

from aisoc.tenancy.models import Tenant
from triage.engine.entities import EVERYWHERE
from triage.engine.policy import AFTER_A_FLOOD, AFTERMATH, FLOOD_ALERTS
from triage.evidence.subject import Subject
from triage.learning import records
from triage.learning.precedents import Precedents
from triage.models import Case, Disposition, Episode

FLOOD = None  # the place of an alarm that bears on every host


class Alarm(NamedTuple):
    episode: int
    host: int
    actor: str
    start: float
    end: float
    alerts: int
    open: bool = True  # else an analyst has confirmed it as an attack

    def sentence(self, subject: Subject) -> str:
        what = "an open escalation" if self.open else "a confirmed attack in the last 12 hours"
        if self.host == subject.host_id:
            return f"{subject.host} has {what} (episode {self.episode})"
        return f"it is rare here, and comes with {what} on another host (episode {self.episode})"


class Alarms:
    def __init__(self, tenant: Tenant, as_of: datetime, said: Precedents | None = None) -> None:
        self.tenant, self.as_of, self.said = tenant, as_of, said or Precedents(tenant, as_of)
        self.stands: dict[int, bool] = {}  # by episode, once it has been asked

    def over(self, subject: Subject) -> Alarm | None:
        places = (subject.host_id, subject.actor, FLOOD)
        for _, alarm in merge(*(self.by_place.get(place, ()) for place in places)):
            if alarm.episode != subject.id and _bears(alarm, subject) and self._stands(alarm):
                return alarm
        return None

    @property
    def stored(self) -> list[Alarm]:
        return [alarm for alarm in self.raised if self._stands(alarm)]

    @cached_property
    def raised(self) -> list[Alarm]:
        """With those that a prior has since cleared."""
        tenant, as_of = self.tenant, self.as_of
        unresolved = Case.objects.filter(Q(status__in=Case.ACTIVE) | Q(resolved_at__gt=as_of), tenant=tenant)
        escalated = Episode.objects.filter(
            tenant=tenant, disposition=Disposition.ESCALATE, case__in=unresolved
        ).exclude(story__isnull=False, heft=0, strong=False)  # a quiet step is escalated only for the others
        attacks = records.known(tenant, as_of).filter(
            verdict=records.Verdict.ATTACK, known_at__gt=as_of - records.LIFE
        )
        confirmed = Episode.objects.filter(tenant=tenant, pk__in=attacks.values("episode"))
        columns = ("pk", "host", "actor", "start", "end", "alert_count")
        found = dict.fromkeys(confirmed.values_list(*columns), False)
        found |= dict.fromkeys(escalated.values_list(*columns), True)
        return [Alarm(*row, is_open) for row, is_open in found.items()]  # type: ignore[call-arg]

    @cached_property
    def by_place(self) -> dict[int | str | None, list[tuple[int, Alarm]]]:
        """By host, by actor and under `FLOOD`, each with its place in `raised`."""
        found: dict[int | str | None, list[tuple[int, Alarm]]] = defaultdict(list)
        for placed in enumerate(self.raised):
            alarm = placed[1]
            found[alarm.host].append(placed)
            if alarm.actor and alarm.actor not in EVERYWHERE:
                found[alarm.actor].append(placed)
            if alarm.open and alarm.alerts >= FLOOD_ALERTS:
                found[FLOOD].append(placed)
        return found

    def _stands(self, alarm: Alarm) -> bool:
        if alarm.episode not in self.stands:
            episodes = Episode.objects.filter(tenant=self.tenant).select_related("investigation")
            self.stands[alarm.episode] = not self._cleared(episodes.get(pk=alarm.episode))
        return self.stands[alarm.episode]

    def _cleared(self, episode: Episode) -> bool:
        """Or two waiting repeats of a cleared escalation would each keep the other open."""
        prior = self.said.clearing(episode, self.as_of, confirmed=True)
        if prior and prior.elsewhere and episode.strong and episode.investigation:
            # Escalated in spite of that prior, so on evidence of its own.
            return episode.investigation.knowledge_as_of < prior.judgement.known_at
        return prior is not None


def _bears(alarm: Alarm, subject: Subject) -> bool:
    if alarm.start > subject.as_of:
        return False
    here = alarm.host == subject.host_id
    if here and alarm.open:
        return True
    # What is common on its host goes on during an attack too, and is no part of it.
    if subject.start > alarm.end + AFTERMATH or not subject.rare:
        return False
    same_actor = alarm.actor and alarm.actor == subject.actor and alarm.actor not in EVERYWHERE
    in_flood = alarm.open and alarm.alerts >= FLOOD_ALERTS and subject.start <= alarm.end + AFTER_A_FLOOD
    return bool(here or same_actor or in_flood)
