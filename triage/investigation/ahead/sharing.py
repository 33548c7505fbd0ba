"""Which of a backlog's episodes to examine ahead, in parts by subject."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence

from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.evidence.subject import due_subjects
from triage.investigation import examinations
from triage.investigation.investigator import Investigator
from triage.store import history

PARTS = 8
# Places in the backlog. What comes sooner would be judged before its examination was ready.
NEAREST, FURTHEST = 1500, 5500
FEWEST, MOST = 100, 500  # in one go
PARCEL = 50

Parcel = tuple[list[int], bytes]  # episodes in the order in which they are due, and their examinations
Ready = Callable[[Sequence[int]], dict[int, bytes]]  # gives what has been examined of a batch


def waiting(tenant: Tenant, examined: Container[int]) -> list[tuple[int, list[int]]]:
    """Each part that is worth a turn, with its episodes. The largest first."""
    parts = defaultdict(list)
    for episode, subject in history.due_between(tenant.pk, NEAREST, FURTHEST):
        if episode not in examined:
            parts[subject % PARTS].append(episode)
    worth_it = sum(map(len, parts.values())) >= FEWEST
    return sorted(parts.items(), key=lambda part: -len(part[1])) if worth_it else []


def examine(tenant: Tenant, ids: list[int]) -> list[Parcel]:
    """It only reads. What cannot be examined ahead is named all the same, so that nobody tries again."""
    subjects = due_subjects(tenant.pk, ids)
    found = Investigator(tenant, timezone.now()).examine(subjects)
    parcels = (ids[at : at + PARCEL] for at in range(0, len(ids), PARCEL))
    return [(some, examinations.pack({pk: found.get(pk, b"") for pk in some})) for some in parcels]
