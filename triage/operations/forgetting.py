"""Removes expired episodes, cases and stories once triage reads them no more. People's decisions stay."""

from datetime import timedelta
from functools import cached_property, reduce
from operator import or_

import orjson
from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL
from django.utils import timezone

from aisoc.tenancy.models import Change
from kb.memory import CODES
from triage.engine.policy import LONGEST
from triage.engine.words import DAY, HOUR
from triage.learning import spot_checks
from triage.models import (
    Activity,
    Case,
    Episode,
    Feedback,
    Investigation,
    Membership,
    StoredAlert,
    TableVersion,
)
from triage.models.alerts import VendorId
from triage.models.authority import SpotCheck
from triage.models.backfills import Backfill
from triage.models.casework import CaseAction
from triage.models.connections import Action, Ticket
from triage.models.incidents import Incident, IncidentCase
from triage.models.pruning import Pruning
from triage.models.recordings import Recording
from triage.models.stories import Story
from triage.operations import expiry
from triage.operations.expiry import Expiry
from triage.store import ledgers, sql

CASEWORK = r"^(case|feedback|probe|retention)\."  # lines of the audit log that go with the decisions


class Forgetting:
    def __init__(self, expired: Expiry) -> None:
        self.expired, self.tenant = expired, expired.tenant
        self._spot_checked_since = timezone.localdate() - timedelta(days=spot_checks.DAYS)

    def run(self) -> tuple[int, int]:
        """Call it once expired alerts are removed. Returns how many episodes and cases went."""
        tenant, cutoff = self.tenant, self.expired.cutoff
        bare = self.episodes().filter(~Exists(StoredAlert.objects.filter(episode=OuterRef("pk"))))
        episodes = expiry.in_batches(tenant, bare, self._remove_episodes)
        empty = self._spent().filter(~Exists(Membership.objects.filter(case=OuterRef("pk"))))
        cases = expiry.in_batches(tenant, empty, self._remove_cases)
        # A whole period after its judgements went, so that the audit knows which ledgers may quote it.
        stories = Story.objects.filter(tenant=tenant, pruned_at__lt=cutoff, judged=0, case=None)
        expiry.delete(tenant, stories.filter(~Exists(Episode.objects.filter(story=OuterRef("pk")))))
        for hour in list(self._hours().values_list("hour", flat=True).distinct()):
            self._remove_hour(hour)
        self._remove_tables()
        self._remove_leftovers()
        return episodes, cases

    def episodes(self) -> QuerySet[Episode]:
        since, spent = self.expired.history_from, self._spent_ids
        needing = (
            self._standing().filter(episode=OuterRef("pk")),
            Membership.objects.filter(episode=OuterRef("pk")).exclude(case__in=spent),
            VendorId.objects.filter(
                Q(last_seen__gte=since) | Q(updated_at__gte=since), episode=OuterRef("pk")
            ),
            SpotCheck.objects.filter(episode=OuterRef("pk"), day__gt=self._spot_checked_since),
        )
        old = expiry.episodes(self.tenant, self.expired.cutoff).filter(end__lt=since)
        return old.filter(Q(case=None) | Q(case__in=spent), *(~Exists(rows) for rows in needing))

    def cases(self) -> QuerySet[Case]:
        """Those that will be left empty."""
        going = self.episodes().filter(pk=OuterRef("episode"))
        return self._spent().filter(~Exists(Membership.objects.filter(~Exists(going), case=OuterRef("pk"))))

    @cached_property
    def _spent_ids(self) -> RawSQL:
        """Read once. Whoever touches one of them meanwhile changes it, so that its episodes do not expire."""
        given, ids = sql.numbers(self._spent().values_list("pk", flat=True))
        return RawSQL(given, [ids])

    def _spent(self) -> QuerySet[Case]:
        """Old and done with, and either nobody's work or past the time for which that is kept."""
        expired, tenant = self.expired, self.tenant
        over = ~Q(status__in=Case.ACTIVE) | Q(pk__in=expiry.idle_digests(tenant).values("pk"))
        old = Case.objects.filter(
            over, tenant=tenant, changed_at__lt=expired.cutoff, end__lt=expired.history_from
        )
        own = {"case": OuterRef("pk")}
        traces = (
            Exists(model.objects.filter(**own)) for model in (CaseAction, Ticket, Incident, IncidentCase)
        )
        arranged = Exists(Membership.objects.filter(**own, by_analyst=True))
        free = Q(*(~found for found in traces), ~arranged, verdict="", assignee=None, acknowledged_at=None)
        if expired.decisions:
            free |= Q(changed_at__lt=expired.decisions)
        in_use = Q(case__status__in=Case.ACTIVE) | Q(
            case__changed_at__gte=expired.decisions or expired.cutoff
        )
        needing = (
            self._standing().filter(episode__case=OuterRef("pk")),
            Recording.objects.filter(**own),
            Incident.objects.filter(**own, status__in=Incident.ACTIVE),
            IncidentCase.objects.filter(**own, incident__status__in=Incident.ACTIVE),
            # An incident goes with its first case, and its note and tasks with it.
            IncidentCase.objects.filter(in_use, incident__case=OuterRef("pk")),
            Action.objects.filter(**own, status__in=Action.STANDING),  # it may yet have to be undone
        )
        return old.filter(free, *(~Exists(rows) for rows in needing))

    def _standing(self) -> QuerySet[Feedback]:
        """The verdicts that stay: all of them, or the recent ones and those that memory still rests on."""
        if not (cutoff := self.expired.decisions):
            return Feedback.objects.all()
        now = timezone.now()
        lasting = [
            Q(statement__reason=reason, known_at__gt=now - code.life) for reason, code in CODES.items()
        ]
        remembered = reduce(or_, lasting) | Q(statement__revisions__expires_at__gt=now)
        recent = Q(known_at__gte=cutoff) | Q(retired_at__gte=cutoff)
        return Feedback.objects.filter(recent | (remembered & Q(retired_at=None, statement__retired_at=None)))

    def _remove_episodes(self, episodes: QuerySet[Episode]) -> None:
        rows = episodes.values_list("end", "disposition", "alert_count")
        removed = [(end, 1, int(disposition == "dismiss"), alerts) for end, disposition, alerts in rows]
        expiry.tally(self.tenant, "episodes, dismissed, counted", removed)
        investigations = Investigation.objects.filter(episode__in=episodes, pruned_at=None)
        ledgers.remove(self.tenant.pk, list(investigations.values_list("pk", flat=True)))
        episodes.only("pk").delete()

    def _remove_cases(self, cases: QuerySet[Case]) -> None:
        counted = cases.exclude(status=Case.Status.MERGED).exclude(episode_count=0)  # as a report counts
        expiry.tally(self.tenant, "cases", [(end, 1) for end in counted.values_list("end", flat=True)])
        cases.delete()

    def _hours(self) -> QuerySet[Activity]:
        """Those of an episode that stays are kept, since reading its alerts again takes them back."""
        start = OuterRef("hour") * HOUR
        within = Episode.objects.filter(
            host=OuterRef("host"), end__range=(start, start + HOUR + LONGEST), start__lt=start + HOUR
        )
        old = Activity.objects.filter(tenant=self.tenant, hour__lt=self.expired.history_from // HOUR)
        return old.filter(~Exists(within.filter(rule=OuterRef("rule"))))

    @transaction.atomic
    def _remove_hour(self, hour: int) -> None:
        sql.lock_tenant(self.tenant.pk)
        hours = self._hours().filter(hour=hour)
        alerts = hours.aggregate(n=Sum("alerts", default=0))["n"]
        Pruning.objects.filter(tenant=self.tenant).update(uncounted=F("uncounted") + alerts)
        hours.delete()

    def _remove_tables(self) -> None:
        """Feedback makes new versions all the time. One stays while a ledger names it."""
        versions, cutoff = TableVersion.objects.filter(tenant=self.tenant), self.expired.cutoff
        versions.filter(used_on=None).update(used_on=timezone.now().timestamp() // DAY)
        unused = versions.filter(used_on__lt=cutoff.timestamp() // DAY - 1)
        if unused.exists():
            old = Investigation.objects.filter(tenant=self.tenant, knowledge_as_of__lt=cutoff, pruned_at=None)
            bodies = ledgers.holding(self.tenant.pk, old, "directive", '"tables":')
            expiry.delete(
                self.tenant, unused.exclude(hash__in={orjson.loads(body)["tables"] for _, body in bodies})
            )

    def _remove_leftovers(self) -> None:
        tenant, decisions = self.tenant, self.expired.decisions
        SpotCheck.objects.filter(tenant=tenant, episode=None, day__lt=self._spot_checked_since).delete()
        within = Episode.objects.filter(pk__range=(OuterRef("first"), OuterRef("last")))
        expiry.delete(tenant, Backfill.objects.filter(~Exists(within), tenant=tenant))
        if decisions:
            expiry.delete(
                tenant, Change.objects.filter(tenant=tenant, at__lt=decisions, action__regex=CASEWORK)
            )
