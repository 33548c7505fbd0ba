import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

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


@pytest.mark.parametrize(("waits", "held", "pause"), [(False, 5, 0.01), (True, 5, 0.11), (True, 0.04, 0.03)])
def test_the_pause_is_long_only_for_a_writer_that_waits(monkeypatch, waits, held, pause):
    slept = []
    monkeypatch.setattr(writers, "anyone_waits", lambda: waits)
    monkeypatch.setattr(writers.time, "sleep", slept.append)
    writers.make_way(held)
    assert slept == [pytest.approx(pause)]
