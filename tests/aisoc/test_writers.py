import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection, transaction

from aisoc import writers
from aisoc.tenancy.models import Tenant

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL queues its writers"),
]


def bare():
    Tenant.objects.filter(name="none").update(name="other")


@pytest.mark.parametrize("write", [bare, transaction.atomic(bare)], ids=["bare", "in a transaction"])
def test_a_writer_is_known_while_it_waits_and_no_longer(write):
    def rival():
        write()
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            assert not writers.anyone_waits()
            waiting, deadline = pool.submit(rival), time.monotonic() + 60
            while not writers.anyone_waits():
                assert time.monotonic() < deadline and not waiting.done()
                time.sleep(0.01)
        waiting.result()
    assert not writers.anyone_waits()


@pytest.mark.parametrize(
    ("waits_for", "held", "pause"), [(0, 5, 0.002), (3, 5, 0.008), (99, 5, 0.11), (99, 0.04, 0.03)]
)
def test_the_pause_lasts_only_while_a_writer_waits(monkeypatch, waits_for, held, pause):
    slept = []
    monkeypatch.setattr(writers, "anyone_waits", lambda: len(slept) <= waits_for)
    monkeypatch.setattr(writers.time, "sleep", slept.append)
    writers.make_way(held)
    assert sum(slept) == pytest.approx(pause)


def test_a_writer_gives_up_when_sqlite_would_and_keeps_its_patience():
    def rival():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA busy_timeout = 30")
            with pytest.raises(OperationalError, match="locked"):
                bare()
            patience = cursor.execute("PRAGMA busy_timeout").fetchone()
        connection.close()
        return patience

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        assert pool.submit(rival).result() == (30,)
