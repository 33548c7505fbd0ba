"""Every later version must open what a release wrote. scripts/keep-database adds a release's files."""

import json
import lzma

import pytest

from tests.contents import contents
from tests.end_to_end.alerts import ATTACK
from tests.processes import ROOT

RELEASES = sorted((ROOT / "tests/released").iterdir())


def still_works(site):
    site.run("doctor", "database")  # any first command migrates
    tables = contents(site)
    assert tables["triage.Case"] and tables["triage.LedgerEntry"]
    episode = tables["triage.Case"][0]["lead_id"] or tables["triage.Episode"][0]["id"]
    assert json.loads(site.run("show", episode, "--json", "--tenant", "sample").stdout)["ledger"]
    assert json.loads(site.run("kb", "query", "web shell", "--json", "--tenant", "sample").stdout)
    site.run("triage", "-", "--tenant", "sample", input=ATTACK.decode())
    site.run("audit", "--tenant", "sample")


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_database_opens(release, new_installation):
    site = new_installation()
    if "DATABASE_URL" in site.env:  # the way to PostgreSQL is a backup
        site.run("restore", release / "backup.zip")
    else:
        site.home.mkdir()
        (site.home / "aisoc.sqlite3").write_bytes(
            lzma.decompress((release / "aisoc.sqlite3.xz").read_bytes())
        )
    still_works(site)
