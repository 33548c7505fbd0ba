"""Keeps an episode whole when the alerts that began it arrive after the rest of it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence

from triage.engine.policy import LONGEST, QUIET
from triage.fields.records import Alert
from triage.store.grouping import Run


def reach_back(
    stored: Mapping[int, Sequence[Run]], signatures: Sequence[int], alerts: Sequence[Alert]
) -> None:
    """Moves each stored run's start to the first of the alerts that lead up to it. All are in time order."""
    if all(runs[-1].start <= alerts[0].time for runs in stored.values()):
        return
    times = defaultdict(list)
    for signature, alert in zip(signatures, alerts, strict=True):
        times[signature].append(alert.time)
    for signature, runs in stored.items():
        own, taken_until = times[signature], float("-inf")
        for run in runs:
            start, at = run.start, bisect_left(own, run.start)
            while at and start - own[at - 1] < QUIET:
                at -= 1
                start = own[at]
            if taken_until <= start <= run.start - QUIET and run.end - start <= LONGEST:
                run.start = start
            taken_until = max(taken_until, run.end + QUIET)
