from contextlib import closing

import pytest

from triage.ask import scratch

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture
def copy():
    with closing(
        scratch.Scratch({"alerts": ("id, original", [(1, '{"a": [5]}'), (2, "é" * 200_000)])})
    ) as made:
        yield made


def test_reading_works(copy):
    assert copy.query("SELECT count(*) AS n FROM alerts;") == "n\n2"
    assert (
        copy.query("SELECT j.value FROM alerts, json_each(original, '$.a') j WHERE alerts.id = 1")
        == "value\n5"
    )
    assert "CREATE TABLE alerts" in copy.query("SELECT sql FROM sqlite_master")
    assert copy.query("SELECT 1 WHERE 0") == "No rows."
    assert len(copy.query("SELECT original FROM alerts WHERE id = 2")) < 2 * scratch.CELL


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM alerts",
        "DROP TABLE alerts",
        "CREATE TEMP TABLE t (a)",
        "WITH t AS (SELECT 1) INSERT INTO alerts VALUES (3, '')",
        "SELECT 1; DELETE FROM alerts",
        "ATTACH '{folder}/other.db' AS other",
        "VACUUM INTO '{folder}/other.db'",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{folder}/none')",
        "SELECT zeroblob(1000)",
        "WITH RECURSIVE n(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM n) SELECT max(length(s)) FROM n",
        "SELECT * FROM triage_episode",
        "BEGIN",
        "SELECT '\0'",
    ],
)
def test_everything_else_is_refused(copy, tmp_path, statement):
    assert copy.query(statement.format(folder=tmp_path)).startswith("Error")
    assert copy.query("SELECT count(*) AS n FROM alerts") == "n\n2"
    assert list(tmp_path.iterdir()) == []


def test_rows_and_time_are_limited(copy, monkeypatch):
    lines = copy.query(ENDLESS.format("i")).splitlines()
    assert lines[-2:] == [str(scratch.MOST_ROWS), f"Only the first {scratch.MOST_ROWS} rows are shown."]
    monkeypatch.setattr(scratch, "SECONDS", 0.05)
    assert "stopped after" in copy.query(ENDLESS.format("count(*)"))
