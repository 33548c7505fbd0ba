"""SQL that a model wrote, run on a copy in memory. Nothing here can reach the live database."""

import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence

from triage.engine.words import clip

SECONDS = 2.0
MOST_ROWS = 15
CELL = 300  # characters shown
LONGEST_VALUE = 100_000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
# These load code or make a large value in one step, which the clock cannot interrupt.
_REFUSED = frozenset({"load_extension", "fts3_tokenizer", "randomblob", "zeroblob", "printf", "format"})
_LIMITS = {
    sqlite3.SQLITE_LIMIT_ATTACHED: 0,
    sqlite3.SQLITE_LIMIT_LENGTH: LONGEST_VALUE,
    sqlite3.SQLITE_LIMIT_SQL_LENGTH: 5000,
    sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH: 200,
    sqlite3.SQLITE_LIMIT_COLUMN: 100,
}
Table = tuple[str, Iterable[Sequence[object]]]  # its columns, with commas between, and its rows


def _authorise(action: int, _: str | None, name: str | None, *__: str | None) -> int:
    allowed = action in _READING or (action == sqlite3.SQLITE_FUNCTION and name not in _REFUSED)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _fitting(row: Sequence[object]) -> list[object]:
    """The limit of length holds for reading too, and counts bytes."""
    return [cell[: LONGEST_VALUE // 4] if isinstance(cell, str) else cell for cell in row]


class Scratch:
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self.schema = "\n".join(f"{name}({columns})" for name, (columns, _) in tables.items())
        self._copy = copy = sqlite3.connect(":memory:", isolation_level=None)
        for name, (columns, rows) in tables.items():
            copy.execute(f"CREATE TABLE {name} ({columns})")
            marks = ", ".join("?" for _ in columns.split(","))
            copy.executemany(f"INSERT INTO {name} VALUES ({marks})", map(_fitting, rows))
        # Their first use declares a table, which the authorizer would refuse.
        copy.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')")
        copy.execute("PRAGMA query_only = ON")
        for limit, value in _LIMITS.items():
            copy.setlimit(limit, value)
        copy.set_authorizer(_authorise)

    def query(self, statement: str) -> str:
        """The rows as text, or what was wrong."""
        deadline = time.monotonic() + SECONDS
        self._copy.set_progress_handler(lambda: time.monotonic() > deadline, 100)
        cursor = self._copy.cursor()
        try:
            rows = cursor.execute(statement).fetchmany(MOST_ROWS + 1)
            columns = [column[0] for column in cursor.description or ()]
        except (sqlite3.Error, ValueError, MemoryError) as error:
            if time.monotonic() > deadline:
                return f"Error: stopped after {SECONDS:g} seconds. Ask for less."
            return f"Error: {error}. Only one SELECT statement is allowed."
        finally:
            cursor.close()
        if not rows:
            return "No rows."
        lines = [" | ".join(clip(str(cell), CELL) for cell in row) for row in (columns, *rows[:MOST_ROWS])]
        return "\n".join(lines + [f"Only the first {MOST_ROWS} rows are shown."] * (len(rows) > MOST_ROWS))

    def close(self) -> None:
        self._copy.close()
