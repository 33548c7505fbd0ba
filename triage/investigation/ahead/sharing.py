"""Which of a backlog's episodes to examine ahead, in parts by subject."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine.policy import AFTERMATH
from triage.evidence.subject import due_subjects
from triage.investigation import examinations
from triage.investigation.investigator import Investigator
from triage.store import history
from triage.store.history import Escalated

PARTS = 8
# Places in the backlog. What comes sooner would be judged before its examination was ready.
NEAREST, FURTHEST = 1000, 7000
FEWEST, MOST = 100, 2000  # in one go
PARCEL = 50

Parcel = tuple[list[int], bytes]  # episodes in the order in which they are due, and their examinations
Ready = Callable[[Sequence[int]], dict[int, bytes]]  # gives what has been examined of a batch


def waiting(tenant: Tenant, examined: Container[int]) -> list[tuple[int, int]]:
    """Each episode with its part, the soonest due first. None unless they are worth a turn."""
    ahead = history.due_between(tenant.pk, NEAREST, FURTHEST)
    found = [(episode, subject % PARTS) for episode, subject in ahead if episode not in examined]
    return found if len(found) >= FEWEST else []


@dataclass
class Noted:
    """What a helper found to escalate, which will have been stored by the time that its next ones are."""

    escalated: dict[int, Escalated] = field(default_factory=dict)
    held: dict[int, float] = field(default_factory=dict)


def examine(tenant: Tenant, ids: list[int], noted: Noted | None = None) -> Iterator[Parcel]:
    """It only reads. What cannot be examined ahead is named all the same, so that nobody tries again."""
    if not (subjects := due_subjects(tenant.pk, ids)):
        return
    past, noted = subjects[0].past, noted or Noted()
    past.escalations.update(noted.escalated)
    past.held = noted.held
    found = zip(subjects, Investigator(tenant, timezone.now()).examine(subjects), strict=True)
    while some := {subject.id: data for subject, data in islice(found, PARCEL)}:
        yield list(some), examinations.pack(some)
    since = subjects[-1].start - AFTERMATH
    noted.escalated = {pk: one for pk, one in past.escalations.items() if one.end >= since}
