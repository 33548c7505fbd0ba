"""Which outside evidence the author of a verdict was shown."""

from collections.abc import Iterable

from aisoc.tenancy.models import Tenant
from triage.engine import payloads
from triage.engine.gate import direct_sources
from triage.engine.policy import OUTSIDE_EVIDENCE
from triage.models import Feedback
from triage.store import ledgers
from triage.store.ids import listed


class Seen:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant = tenant
        self._shown: dict[int, payloads.Shown] = {}

    def by(self, feedback: int, likely: Iterable[int]) -> payloads.Shown:
        """Empty if that ledger is gone. Those `likely` to be asked for next are read with it."""
        if feedback not in self._shown:
            wanted = {feedback, *likely} - self._shown.keys()
            rows = Feedback.objects.filter(tenant=self.tenant, pk__in=listed(wanted))
            runs = dict(rows.filter(investigation__isnull=False).values_list("pk", "investigation"))
            stored = ledgers.stored(self.tenant.pk, set(runs.values()))
            for pk in wanted:
                entries = ledgers.of(stored.get(runs.get(pk, 0), ())).entries
                outside = sorted(direct_sources(entries).intersection(OUTSIDE_EVIDENCE))
                self._shown[pk] = payloads.shown(outside) if entries else {}
        return self._shown[feedback]
