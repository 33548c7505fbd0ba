"""Tells SQLite's planner what the indexes are worth.

Left alone, it takes a tenant for ten rows, and reads all of a tenant's episodes to find one case's.
ANALYZE would mend that, but what it counts goes stale: counts from a new database, or from before a file's
triage, made the plans several times worse than none. So the statistics are fixed, as SQLite's manual
suggests for applications, and every installation has the plans that the tests saw.
"""

from itertools import groupby

from django.db import connections, transaction

ROWS = 1 << 20  # in each table; what SQLite assumes itself
PARTIAL = 8  # one row in so many is in a partial index
# One row in so many has a given value. A tenant still beats a scan, and a span of its time beats a rule.
BROAD = {"tenant_id": 16, "rule_id": 32, "rule": 32, "kind": 1024, "status": 1024}
FEW, FEWEST = 10, 5  # rows with a given value of any other column, and of several; also SQLite's own

_INDEXES = """SELECT t.name, CASE WHEN i.origin = 'pk' AND t.sql LIKE '%%WITHOUT ROWID' THEN t.name
        ELSE i.name END, i."unique", i.partial, c.name
    FROM sqlite_master t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
    WHERE t.type = 'table' ORDER BY t.name, i.name, c.seqno"""


def set_statistics(using: str = "default", **_: object) -> None:
    """Call it whenever the schema has changed."""
    connection = connections[using]
    if connection.vendor != "sqlite":
        return
    with transaction.atomic(using), connection.cursor() as cursor:
        cursor.execute("ANALYZE sqlite_master")  # makes the table
        cursor.execute(_INDEXES, ())
        rows = [
            (table, index, _statistic([row[-1] for row in columns], unique, partial))
            for (table, index, unique, partial), columns in groupby(cursor.fetchall(), lambda row: row[:-1])
        ]
        cursor.execute("DELETE FROM sqlite_stat1")
        cursor.executemany("INSERT INTO sqlite_stat1 VALUES (%s, %s, %s)", rows)
        cursor.execute("ANALYZE sqlite_master")  # loads it


def _statistic(columns: list[str], unique: bool, partial: bool) -> str:
    """The rows in the index, and then those that share its first column, its first two, and so on."""
    sharing = [ROWS // PARTIAL if partial else ROWS]
    for column in columns:
        alike = sharing[0] // BROAD[column] if column in BROAD else FEW
        sharing.append(min(alike, max(sharing[-1] - 1, FEWEST)))
    if unique:
        sharing[-1] = 1
    return " ".join([*map(str, sharing), "noskipscan"])
