import os
from dataclasses import replace
from itertools import count, islice
from multiprocessing import get_context

import pytest

from tests.helpers.intrusion import alert
from triage.formats import Unreadable
from triage.management.ahead import AHEAD, PARCEL, read_ahead


def test_records_arrive_whole_and_in_order():
    records = [alert("Rule ☃", "a", n, entities=[("file", "/x")]) for n in range(600)] + [
        Unreadable(7, "why", "{")
    ]
    with read_ahead(iter(records)) as found:
        assert list(found) == records


@pytest.mark.parametrize(("fault", "error"), [(lambda: int("x"), ValueError), (lambda: os._exit(0), OSError)])
def test_a_reader_that_fails_or_dies_is_never_taken_for_the_end(fault, error):
    with read_ahead(fault() for _ in range(1)) as found, pytest.raises(error):
        list(found)


def test_stopping_early_ends_the_reader():
    with read_ahead(Unreadable(os.getpid(), "", "") for _ in count()) as found:
        (first,) = islice(found, 1)
    with pytest.raises(ProcessLookupError):
        os.kill(first.record, 0)


def test_a_reader_that_is_ahead_prepares_what_follows():
    done = get_context("fork").Event()

    def records():
        yield from (Unreadable(0, "", f"{n:400}") for n in range(PARCEL * AHEAD))
        done.set()

    with read_ahead(records(), lambda record: replace(record, record=record.record or os.getpid())) as found:
        assert done.wait(60)
        arrived = list(found)
    assert [int(record.original) for record in arrived] == list(range(PARCEL * AHEAD))
    assert arrived[0].record == 0
    assert arrived[-1].record not in (0, os.getpid())
