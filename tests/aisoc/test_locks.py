from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from aisoc.locks import lock


def free_for_another(name):
    def attempt():
        try:
            with lock(name, wait=False) as held:
                return held
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(attempt).result()


def test_a_lock_has_one_holder(db):
    with lock("one") as held:
        assert held
        assert not free_for_another("one")
        assert free_for_another("two")
    assert free_for_another("one")
