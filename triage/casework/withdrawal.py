"""Takes verdicts back, and returns what they closed to the queue."""

from collections.abc import Mapping

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.services import log_change
from triage.casework import consequences, moves, recording, resolving, verdicts
from triage.casework.recording import Kind
from triage.casework.verdicts import UNDECIDED
from triage.learning import review
from triage.models import Case, Episode, Feedback
from triage.models.recordings import Recording
from triage.store.ids import listed


def retract(caller: Caller, rows: QuerySet[Feedback], at_once: int | None = None) -> int:
    """Withdraws feedback: one's own, or anyone's for a lead. What it closed comes back to the queue.

    Of more than `at_once` rows, a worker does what follows.
    """
    rows = rows.filter(tenant=caller.tenant, retired_at=None)
    concerned = Episode.objects.filter(tenant=caller.tenant, pk__in=rows.values("episode"))
    with recording.locked(caller.tenant, concerned):
        if not caller.is_lead and rows.exclude(author=caller.name).exists():
            raise Refused("Only a lead may withdraw another analyst's verdict.")
        found = sorted(rows.values_list("pk", "episode", "episode__case"))
        if not found:
            return 0
        ids = [pk for pk, _, _ in found]
        withdrawn = Feedback.objects.filter(tenant=caller.tenant, pk__in=listed(ids))
        cases = _retire(caller, withdrawn, {episode: case for _, episode, case in found})
        if at_once is None or len(ids) <= at_once:
            for case in cases:
                resolving.after_withdrawal(case)
            consequences.of_retraction(caller.tenant, list(withdrawn.select_related("episode")))
        else:
            first, later = cases[: recording.FEW], cases[recording.FEW :]
            for case in first:
                resolving.reconsider(case)
            rest = Recording(tenant=caller.tenant, author=caller.name, known_at=timezone.now())
            recording.add(rest, Kind.REFRESH, [case.pk for case in first])
            recording.add(rest, Kind.RECONSIDER, [case.pk for case in later])
            recording.add(rest, Kind.PLAN, ids)
        log_change(caller, "feedback.retract", f"episode {found[0][1]}", rows=len(ids))
        return len(ids)


def _retire(caller: Caller, withdrawn: QuerySet[Feedback], homes: Mapping[int, int | None]) -> list[Case]:
    """Returns the cases whose verdicts may change. `homes` gives each episode's case."""
    episodes = Episode.objects.filter(tenant=caller.tenant, pk__in=listed(homes))
    before = verdicts.of_episodes(caller.tenant, episodes.filter(case__status__in=Case.ACTIVE))
    held_up = {homes[pk] or 0 for pk, said in before.items() if said in UNDECIDED}
    withdrawn.update(retired_at=timezone.now())
    current = Q(investigation=F("episode__investigation")) | Q(
        investigation=None, episode__investigation=None
    )
    alarmed = withdrawn.filter(current, on_case=False).exclude(verdict=Feedback.Verdict.BENIGN)
    if doubted := list(episodes.filter(pk__in=alarmed.values("episode"))):
        after = verdicts.of_episodes(caller.tenant, doubted)
        for episode in doubted:
            if after.get(episode.pk) in (None, Feedback.Verdict.BENIGN):
                moves.drop_case_of(episode)
    cases = Case.objects.filter(tenant=caller.tenant, pk__in=episodes.values("case")).order_by("pk")
    return list(cases.filter(Q(status=Case.Status.RESOLVED) | Q(pk__in=listed(held_up))))


def retract_prior(caller: Caller, row: Feedback, at_once: int | None = None) -> int:
    """Withdraws every verdict behind the prior that this row makes."""
    recording.write_rows(caller.tenant)
    return retract(caller, review.verdicts_of(caller.tenant, row), at_once)
