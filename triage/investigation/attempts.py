"""Counts the times that a process died while it was judging an episode. No exception tells of those.

Use it outside a transaction, or the count dies too, and under the tenant's turn, or a batch that is
merely under way looks lost.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, transaction

from aisoc.tenancy.models import Tenant
from triage.models import Attempts

ALONE_AFTER = 2  # one death is most likely a restart
MOST = 3


class Tally:
    def __init__(self, tenant: Tenant) -> None:
        self.row = Attempts.objects.get_or_create(tenant=tenant)[0]

    def deaths(self, ids: list[int]) -> int:
        """The most that any of these episodes has seen."""
        counts = Counter(self.row.unfinished)
        return max(counts[pk] for pk in ids)

    @contextmanager
    def attempt(self, ids: list[int]) -> Iterator[None]:
        """Counts it, and then begins a transaction, whose end takes it back."""
        before, done = self.row.unfinished, set(ids)
        self._save(before + ids)
        try:
            with transaction.atomic():
                yield
                self._save([pk for pk in before if pk not in done])
        except BaseException:
            with suppress(Error):  # it must not hide the first error
                self._save(before)
            raise

    def _save(self, unfinished: list[int]) -> None:
        self.row.unfinished = unfinished
        self.row.save(update_fields=["unfinished"])
