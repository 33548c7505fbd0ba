import errno
import io
import json
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connection, models

from aisoc import archive
from aisoc.planner import set_statistics
from aisoc.tenancy.models import Change, Tenant
from aisoc.tenancy.services import log_change
from tests.helpers.intrusion import intrusion
from tests.helpers.processes import ROOT
from triage.incidents import targets
from triage.models import Block
from triage.models.connections import Action
from triage.models.prevalence import Behaviour, CountedDay, Occurrence
from triage.models.rebuilds import Rebuild
from triage.models.stories import Judgement, Story, StoryKey
from triage.models.targets import Target
from triage.operations import backup
from triage.operations.audit import audit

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


def test_a_table_is_loaded_without_holding_it_in_memory(tenant, tmp_path):
    Block.objects.bulk_create(Block(tenant=tenant, data=bytes(5000)) for _ in range(4000))
    with zipfile.ZipFile(tmp_path / "blocks.zip", "w") as file:
        archive.write_table(file, Block)
    Block.objects.all().delete()
    with zipfile.ZipFile(tmp_path / "blocks.zip") as file:
        tracemalloc.start()
        archive.load_table(file, Block)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert Block.objects.count() == 4000 and peak < 4000 * 5000 / 4


def test_a_duration_is_written_alike_by_both_databases(operator):
    targets.choose(operator, {"review": {"contain": 3000}})
    with zipfile.ZipFile(io.BytesIO(), "w") as file:
        archive.write_table(file, Target)
        columns, row = map(json.loads, file.read("tables/triage_target.jsonl").splitlines())
        Target.objects.all().delete()
        archive.load_table(file, Target)
    assert row[columns.index("contain")] == 3000 * 60 * 10**6
    assert targets.in_minutes(operator.tenant)["review"]["contain"] == 3000


def test_every_field_is_of_a_kind_that_a_backup_can_hold():
    kinds = (
        *(models.IntegerField, models.FloatField, models.BooleanField, models.CharField, models.TextField),
        *(models.DateField, models.DurationField, models.JSONField, models.BinaryField, models.ForeignKey),
    )
    fields = [field for model in archive.stored_models(apps) for field in model._meta.local_concrete_fields]
    assert [field for field in fields if not isinstance(field, kinds)] == []


def test_a_backup_is_of_one_instant_and_lets_others_write(operator, monkeypatch):
    write_table, tables = backup.write_table, []

    def write_elsewhere():
        log_change(operator, "meanwhile", "")
        connection.close()

    def interrupted(file, model):
        with ThreadPoolExecutor(1) as pool:
            tables.append(pool.submit(write_elsewhere).result())
        return write_table(file, model)

    monkeypatch.setattr(backup, "write_table", interrupted)
    assert backup.back_up(io.BytesIO()).rows["tenancy.Change"] == 0
    assert Change.objects.count() == len(tables) > 10


def test_a_backup_that_fails_names_its_file_and_keeps_the_earlier_one(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "daily.zip").write_text("earlier")
    monkeypatch.setattr(backup, "write_table", full)
    with pytest.raises(CommandError, match=r"daily\.zip was not written.*No space"):
        call_command("backup", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_awkward_text_and_times_come_back(operator):
    log_change(operator, "note", "tab\t line\n \\N \u2028 é 𝄞 %s", nested={"none": None, "text": "\\"})
    before = list(Change.objects.values())
    backup.restore(backed_up(), replace=True)
    assert list(Change.objects.values()) == before


def test_stories_and_prevalence_come_back_and_no_action_is_sent_again(tenant):
    Action.objects.create(tenant=tenant, case=intrusion(tenant), kind="isolate_host", status="approved")
    Rebuild.objects.create(tenant=tenant, last_episode=1, total=1)
    kept = (Story, StoryKey, Judgement, Behaviour, Occurrence, CountedDay, Rebuild)
    before = [list(model.objects.order_by("pk").values()) for model in kept]
    backup.restore(backed_up(), replace=True)
    assert all(before) and [list(model.objects.order_by("pk").values()) for model in kept] == before
    assert audit(tenant).faults == []
    assert Action.objects.get().status == "unknown"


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
    older = ROOT / "tests/released/0.1.0/backup.zip"
    with pytest.raises(backup.NotRestored, match="never used"):
        backup.restore(io.BytesIO(older.read_bytes()), replace=True)
    installation.run("restore", older)
    installation.run("migrate", "--check")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL counts for itself")
def test_a_restored_database_has_the_planners_statistics(tenant):
    set_statistics()
    with connection.cursor() as cursor:
        expected = sorted(cursor.execute("SELECT * FROM sqlite_stat1").fetchall())
        cursor.execute("DELETE FROM sqlite_stat1")
        backup.restore(backed_up(), replace=True)
        assert sorted(cursor.execute("SELECT * FROM sqlite_stat1").fetchall()) == expected != []
