import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.db import connection, models

from aisoc.archive import stored_models
from aisoc.tenancy.models import Change, Tenant
from aisoc.tenancy.services import log_change
from triage.services import backup

pytestmark = pytest.mark.django_db(transaction=True)


def backed_up():
    stream = io.BytesIO()
    backup.back_up(stream)
    return stream


def altered(stream, member, change):
    copy = io.BytesIO()
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if member in name else old.read(name))
    return copy


def test_every_field_is_of_a_kind_that_a_backup_can_hold():
    kinds = (
        *(models.IntegerField, models.FloatField, models.BooleanField, models.CharField, models.TextField),
        *(models.DateField, models.JSONField, models.BinaryField, models.ForeignKey),
    )
    fields = [field for model in stored_models(apps) for field in model._meta.local_concrete_fields]
    assert [field for field in fields if not isinstance(field, kinds)] == []


def test_a_backup_is_of_one_instant_and_lets_others_write(operator, monkeypatch):
    write_table, tables = backup.write_table, []

    def write_elsewhere():
        log_change(operator, "meanwhile", "")
        connection.close()

    def interrupted(archive, model):
        with ThreadPoolExecutor(1) as pool:
            tables.append(pool.submit(write_elsewhere).result())
        return write_table(archive, model)

    monkeypatch.setattr(backup, "write_table", interrupted)
    assert backup.back_up(io.BytesIO()).rows["tenancy.Change"] == 0
    assert Change.objects.count() == len(tables) > 10


def test_awkward_text_and_times_come_back(operator):
    log_change(operator, "note", "tab\t line\n \\N \u2028 é 𝄞 %s", nested={"none": None, "text": "\\"})
    before = list(Change.objects.values())
    backup.restore(backed_up(), replace=True)
    assert list(Change.objects.values()) == before


def from_the_future(text):
    manifest = json.loads(text)
    return json.dumps(manifest | {"migrations": [*manifest["migrations"], ["triage", "9999_later"]]})


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda stream: io.BytesIO(stream.getvalue()[:-100]), "not a whole backup"),
        (lambda stream: altered(stream, "manifest", from_the_future), "newer aisoc"),
        (lambda stream: altered(stream, "tenancy_change", lambda rows: rows[:-9]), "tenancy.Change"),
        (lambda stream: altered(stream, "tenancy_change", lambda rows: rows.split(b"\n")[0]), "as many rows"),
        (lambda stream: altered(stream, "tenancy_tenant", lambda rows: rows.replace(b"\n[", b"\n[9")), "fit"),
    ],
)
def test_a_damaged_backup_is_refused_and_changes_nothing(operator, damage, words):
    log_change(operator, "before", "")
    stream = damage(backed_up())
    log_change(operator, "after", "")
    with pytest.raises(backup.NotRestored, match=words):
        backup.restore(stream, replace=True)
    assert (Tenant.objects.count(), Change.objects.count()) == (1, 2)


def test_a_backup_of_an_older_schema_is_upgraded_as_it_is_restored(operator, installation):
    def before_the_trigger(text):
        manifest = json.loads(text)
        manifest["migrations"].remove(["triage", "0002_ledger_refuses_updates"])
        return json.dumps(manifest)

    older = altered(backed_up(), "manifest", before_the_trigger)
    with pytest.raises(backup.NotRestored, match="never used"):
        backup.restore(older, replace=True)
    (installation.folder / "older.zip").write_bytes(older.getvalue())
    installation.run("restore", "older.zip")
    installation.run("migrate", "--check")
