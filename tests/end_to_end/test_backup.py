import json
import zipfile

import pytest

from tests.end_to_end.alerts import ATTACK
from tests.helpers.contents import contents
from tests.helpers.processes import Installation

QUERY = ("kb", "query", "web shell on a server", "--json", "--tenant", "sample")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The sample on SQLite, with a backup of it as `source.archive`."""
    site = Installation(tmp_path_factory.mktemp("source"))
    site.run("sample")
    site.run("user", "create", "analyst1", "--role", "analyst")
    site.archive = site.folder / "backup.zip"
    site.run("backup", site.archive)
    return site


@pytest.mark.left_to("postgresql")
def test_contents_survive_the_way_to_the_suites_database_and_back_to_sqlite(
    source, new_installation, tmp_path
):
    before, found = contents(source), source.run(*QUERY).stdout
    assert before["triage.Pack"] and before["triage.Block"] and json.loads(found)
    middle = new_installation()
    assert "another secret" in middle.run("restore", source.archive).stderr
    assert contents(middle) == before
    assert middle.run(*QUERY).stdout == found

    middle.run("backup", tmp_path / "again.zip", "--with-secret")
    last = Installation(tmp_path)
    last.run("triage", "-", input=ATTACK.decode())
    assert "--replace" in last.run("restore", "again.zip", status=1).stderr
    assert last.run("restore", "again.zip", "--replace").stderr == ""
    assert contents(last) == before
    assert last.run(*QUERY).stdout == found
    assert (last.home / "secret").read_text() == (middle.home / "secret").read_text()

    middle.run("triage", "-", "--tenant", "sample", input=ATTACK.decode())  # new ids follow the restored
    middle.run("audit", "--tenant", "sample")


def test_a_backup_is_private_and_holds_no_secret(source):
    assert source.archive.stat().st_mode & 0o077 == 0
    secret = (source.home / "secret").read_bytes()
    with zipfile.ZipFile(source.archive) as archive:
        assert not any(secret in archive.read(name) for name in archive.namelist())


def test_a_backup_does_not_overwrite_the_database(source):
    assert "own file" in source.run("backup", source.home / "aisoc.sqlite3", status=2).stderr
