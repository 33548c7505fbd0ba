"""Which of a backlog's episodes to examine ahead, in parts by subject."""

from collections.abc import Callable, Container, Sequence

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
NEAREST, FURTHEST = 1500, 5500
FEWEST, MOST = 100, 500  # in one go
PARCEL = 50

Parcel = tuple[list[int], bytes]  # episodes in the order in which they are due, and their examinations
Ready = Callable[[Sequence[int]], dict[int, bytes]]  # gives what has been examined of a batch


def waiting(tenant: Tenant, examined: Container[int]) -> list[tuple[int, int]]:
    """Each episode with its part, the soonest due first. None unless they are worth a turn."""
    ahead = history.due_between(tenant.pk, NEAREST, FURTHEST)
    found = [(episode, subject % PARTS) for episode, subject in ahead if episode not in examined]
    return found if len(found) >= FEWEST else []


def examine(tenant: Tenant, ids: list[int], escalated: dict[int, Escalated] | None = None) -> list[Parcel]:
    """It only reads. What cannot be examined ahead is named all the same, so that nobody tries again.

    `escalated` is the caller's note of escalations that will have been stored by the time that these are.
    """
    if not (subjects := due_subjects(tenant.pk, ids)):
        return []
    known = subjects[0].past.escalations
    known.update(escalated or {})
    found = Investigator(tenant, timezone.now()).examine(subjects)
    if escalated is not None:
        escalated.clear()
        escalated |= {pk: one for pk, one in known.items() if one.end + AFTERMATH >= subjects[-1].start}
    parcels = (ids[at : at + PARCEL] for at in range(0, len(ids), PARCEL))
    return [(some, examinations.pack({pk: found.get(pk, b"") for pk in some})) for some in parcels]
