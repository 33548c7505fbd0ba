"""Every later version must open what a release wrote. scripts/keep-database adds a release's files."""

import json
import lzma
from zipfile import ZipFile

import pytest

from tests.end_to_end.alerts import ATTACK
from tests.helpers.contents import contents
from tests.helpers.processes import ROOT

RELEASES = sorted((ROOT / "tests/released").glob("[0-9]*"))
FIRST = ROOT / "tests/released/0.1.0"


MOVED = {"Mention": "tenant_id episode_id kind value", "Activity": "tenant_id rule_id host_id hour alerts"}


def as_released(backup, model, columns):
    with ZipFile(backup) as archive:
        names, *rows = map(json.loads, archive.read(f"tables/triage_{model.lower()}.jsonl").splitlines())
    return {tuple(row[names.index(column)] for column in columns) for row in rows}


def still_works(site, backup):
    site.run("doctor", "database")  # any first command migrates
    tables = contents(site)
    for model, names in MOVED.items():
        now = {tuple(row[name] for name in names.split()) for row in tables[f"triage.{model}"]}
        assert now == as_released(backup, model, names.split()) != set()
    assert tables["triage.Case"] and tables["triage.LedgerEntry"]
    episode = tables["triage.Case"][0]["lead_id"] or tables["triage.Episode"][0]["id"]
    assert json.loads(site.run("show", episode, "--json", "--tenant", "sample").stdout)["ledger"]
    assert json.loads(site.run("kb", "query", "web shell", "--json", "--tenant", "sample").stdout)
    site.run("triage", "-", "--tenant", "sample", input=ATTACK.decode())
    site.run("audit", "--tenant", "sample")


def opened(site, database, backup):
    if "DATABASE_URL" in site.env:  # the way to PostgreSQL is a backup
        site.run("restore", backup)
    else:
        site.home.mkdir()
        (site.home / "aisoc.sqlite3").write_bytes(lzma.decompress(database.read_bytes()))
    return site


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_database_opens(release, new_installation):
    backup = release / "backup.zip"
    still_works(opened(new_installation(), release / "aisoc.sqlite3.xz", backup), backup)


def test_what_an_office_taught_the_first_release_keeps_its_effect(new_installation):
    site = opened(new_installation(), FIRST / "office.sqlite3.xz", FIRST / "office.zip")
    assert "waits for its history to be rebuilt: 0 of 58" in site.run("doctor", "tenants").stdout
    site.run("shell", "--command", "from tests.released.after_upgrade import check; check()")


def test_a_restored_backup_is_rebuilt_too(new_installation):
    site = new_installation()
    site.run("restore", FIRST / "office.zip")
    done = site.run("upgrade")
    assert "0 of 58 episodes" in done.stderr and "Rebuilt the history of default" in done.stdout
    site.run("audit")


def test_the_sentences_that_the_first_release_stored_become_codes_and_read_the_same(
    new_installation, tmp_path
):
    asked = "Waiting for the model: an analyst asked for this debate."
    edits = {
        "tables/triage_episode.jsonl": [{"due_because": "it grew"}, {"due_because": "a program asked"}],
        "tables/triage_investigation.jsonl": [{"status": "pending", "reason": asked}, {"reason": asked}],
    }
    with ZipFile(FIRST / "office.zip") as old, ZipFile(tmp_path / "waiting.zip", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.startswith("tables/"):
                columns, *rows = map(json.loads, content.splitlines())
                rows = sorted(rows, key=lambda row: row[columns.index("id")]) if name in edits else rows
                for row, edit in zip(rows, edits.get(name, ()), strict=False):
                    row[:] = (dict(zip(columns, row, strict=True)) | edit).values()
                if name == "tables/triage_membership.jsonl":
                    joined = {str(row[columns.index("id")]): row[columns.index("reason")] for row in rows}
                content = "".join(f"{json.dumps(row)}\n" for row in (columns, *rows))
            new.writestr(name, content)
    site = new_installation()
    site.run("restore", tmp_path / "waiting.zip")
    script = """import json
from triage.models import Episode, Investigation, Membership
print(json.dumps([
    [e.due_because for e in Episode.objects.order_by("pk")[:2]],
    [(i.queued_because, i.reason, i.explanation) for i in Investigation.objects.order_by("pk")[:2]],
    {m.pk: (m.reason.code, m.reason) for m in Membership.objects.all()},
]))"""
    due, debates, members = json.loads(site.run("shell", "--verbosity=0", "--command", script).stdout)
    assert due == ["growth", "a program asked"]
    assert debates == [["asked", "", asked], ["", asked, asked]]
    assert {pk: words for pk, (_, words) in members.items()} == joined
    assert {words for code, words in members.values() if code != "quoted"} == {
        "The first episode of this case."
    }
