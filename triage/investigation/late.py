"""Decides when alerts that came late are worth judging again what was judged without them.

Late alerts add up until they are a share of that work, so its cost stays in proportion to them.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from aisoc.tenancy.models import Tenant
from triage import due
from triage.engine.policy import MEMORY, QUIET
from triage.engine.words import DAY, MINUTE, count
from triage.investigation import rewinding
from triage.models import Episode, Feedback
from triage.models.casework import CaseAction
from triage.models.lateness import LateDay
from triage.models.notifications import Announcement
from triage.store import clock, history, sql

# How many episodes may be judged again for each late one.
FOR_FILES, FOR_FEEDS = 100, 10
FOR_A_LOAD = 5  # and for each new one, late or not
STILL_COMING = 10 * MINUTE


@dataclass
class Settled:
    due: int = 0  # episodes that will be judged again
    left: int = 0  # late episodes that were too few for that

    def sentence(self) -> str:
        again = f"{count(self.due, 'episode')}, judged without these alerts, will be judged again."
        left = (
            f"{count(self.left, 'late episode')}: too few to judge all that followed again. "
            "`aisoc triage --settle` does so."
        )
        return " ".join(said for said, number in ((again, self.due), (left, self.left)) if number)


def settle_files(tenant: Tenant, however_few: bool = False) -> Settled:
    """For a command, once its files are stored and before they are investigated."""
    days = list(_days(tenant))
    if _is_being_loaded(tenant):
        return _start_over(tenant, days)
    return _settle(tenant, days, None if however_few else FOR_FILES)


def _is_being_loaded(tenant: Tenant) -> bool:
    """Nobody has worked on its cases or been told of one, and a large part of its history is new."""
    if sql.in_use(tenant.pk, [Feedback, CaseAction, Announcement]):
        return False
    episodes = Episode.objects.filter(tenant=tenant)
    new = episodes.filter(due_at__isnull=False, disposition="").count()
    return _at_most(episodes, (1 + FOR_A_LOAD) * new)


def _start_over(tenant: Tenant, days: Sequence[LateDay]) -> Settled:
    """Where one batch ends and the next begins can tip a story near a threshold. So only judging all from the
    start gives the verdicts of one load, even if the files came in time order.
    """
    began, present = history.first_time(tenant.pk), clock.present(tenant.pk)
    settled = Settled(rewinding.rewind(tenant, began, present + DAY) if began and present else 0)
    _forget(days)
    return settled


def settle_feeds(tenant: Tenant) -> None:
    """For a worker. Feeds lag by hours as a matter of course, and one that catches up is left to finish."""
    days = list(_days(tenant).filter(overdue=True))
    if not any(0 <= time.time() - day.noted_at < STILL_COMING for day in days):
        _settle(tenant, days, FOR_FEEDS)


def _days(tenant: Tenant) -> QuerySet[LateDay]:
    days, now = LateDay.objects.filter(tenant=tenant), time.time()
    if stale := list(days.filter(Q(noted_at__lt=now - MEMORY) | Q(noted_at__lt=now - DAY, overdue=False))):
        _forget(stale)
    return days.order_by("since")


def _settle(tenant: Tenant, days: Sequence[LateDay], times: int | None) -> Settled:
    settled = Settled()
    for spell in _spells(days):
        until = (spell[-1].day + 1) * DAY + MEMORY
        for at, day in enumerate(spell):
            judged = rewinding.judged(tenant, day.since + QUIET, until)
            if not judged.exists():
                _forget(spell[at:])
                break
            if times is None or _at_most(judged, times * sum(each.episodes for each in spell[at:])):
                settled.due += rewinding.rewind(tenant, day.since - QUIET, until)
                _forget(spell[at:])
                break
            settled.left += day.episodes
    if settled.due:
        due.wake()
    return settled


def _spells(days: Sequence[LateDay]) -> Iterator[Sequence[LateDay]]:
    """An alert is history for a month, so days that are further apart are dealt with separately."""
    first = 0
    for at, day in enumerate(days, 1):
        if at == len(days) or days[at].since - day.since > MEMORY:
            yield days[first:at]
            first = at


def _at_most(episodes: QuerySet[Episode], number: int) -> bool:
    return not episodes[number : number + 1].exists()


def _forget(days: Sequence[LateDay]) -> None:
    """One that more alerts have come to meanwhile stays."""
    for day in days:
        LateDay.objects.filter(tenant=day.tenant_id, pk=day.pk, episodes=day.episodes).delete()
