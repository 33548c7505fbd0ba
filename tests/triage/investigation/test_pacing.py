import pytest
from django.db import connection

from triage.investigation import pacing


@pytest.mark.skipif(connection.vendor != "sqlite", reason="sensors do not wait for a batch on PostgreSQL")
def test_a_slow_batch_makes_the_next_smaller_until_the_backlog_ends(monkeypatch):
    clock, sizes = [0.0], []
    monkeypatch.setattr(pacing.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(pacing, "make_way", lambda seconds: None)
    for seconds, full in ((0.1, True), (0.1, True), (1, True), (60, True), (0.1, False), (0.1, False)):
        sizes.append(size := pacing.size(-1, 500))
        with pacing.timed(-1, size, full):
            clock[0] += seconds
    assert sizes == [200, 400, 500, 200, 100, 200]
