"""The few statements that SQLite and PostgreSQL need written differently."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress
from typing import Any, TypeVar

import orjson
from django.apps import apps
from django.db import connection
from django.db.models import Model

Row = tuple[Any, ...]
Table = TypeVar("Table", bound=Model)
ALERT_LOCKS, VERDICT_LOCKS = 0x616973, 0x616974


def rows(statement: str, *parameters: Any) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall()


def each(statement: str, parameters: Sequence[Row]) -> None:
    if parameters:
        with connection.cursor() as cursor:
            cursor.executemany(statement, parameters)


def insert(table: str, columns: str, values: Sequence[Row]) -> None:
    if not values:
        return
    if connection.vendor != "postgresql":
        each(f"INSERT INTO {table} ({columns}) VALUES ({_places(columns)})", values)
        return
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy,
    ):
        for value in values:
            copy.write_row(value)


def upsert(table: str, columns: str, values: Sequence[Row], on_conflict: str) -> None:
    """No two of the rows may have the same key."""
    if connection.vendor != "postgresql":
        each(f"INSERT INTO {table} ({columns}) VALUES ({_places(columns)}) ON CONFLICT {on_conflict}", values)
    elif values:
        statement = f"INSERT INTO {table} ({columns}) {_given(table, columns)} ON CONFLICT {on_conflict}"
        each(statement, [(_json(values),)])


def update(table: str, columns: str, values: Sequence[Row]) -> None:
    """Each row gives the columns' new values, and then its id."""
    names = columns.split(", ")
    if connection.vendor != "postgresql":
        each(f"UPDATE {table} SET {', '.join(f'{name} = %s' for name in names)} WHERE id = %s", values)
    elif values:
        changes = ", ".join(f"{name} = given.{name}" for name in names)
        statement = f"""UPDATE {table} SET {changes} FROM ({_given(table, f"{columns}, id")}) AS given
            WHERE {table}.id = given.id"""
        each(statement, [(_json(values),)])


@cache
def _given(table: str, columns: str) -> str:
    """Selects rows from one JSON parameter. PostgreSQL would plan a statement a row, which costs far more."""
    model = next(model for model in apps.get_models() if model._meta.db_table == table)
    types = {field.column: field.db_type(connection) for field in model._meta.fields}
    casts = (
        f"""(cells ->> {at})::{types[name.strip('"')]} AS {name}"""
        for at, name in enumerate(columns.split(", "))
    )
    return f"SELECT {', '.join(casts)} FROM jsonb_array_elements(%s::jsonb) AS cells"


def _places(columns: str) -> str:
    return ", ".join("%s" for _ in columns.split(","))


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def among(values: Iterable[int]) -> tuple[str, str]:
    """SQL to follow a column, and its one parameter, so that no limit on parameters applies."""
    if connection.vendor == "postgresql":
        return "= ANY(%s::bigint[])", array(values)
    return "IN (SELECT value FROM json_each(%s))", _json(list(values))


def texts(values: Iterable[str]) -> tuple[str, Any]:
    """A query that gives the texts in a column named `value`, and its one parameter."""
    if connection.vendor == "postgresql":
        return "SELECT unnest(%s::text[]) AS value", list(values)
    return "SELECT value FROM json_each(%s)", _json(list(values))


def numbers(values: Iterable[int]) -> tuple[str, str]:
    """As `texts`."""
    if connection.vendor == "postgresql":
        return "SELECT unnest(%s::bigint[]) AS value", array(values)
    return "SELECT value FROM json_each(%s)", _json(list(values))


def tuples(values: Iterable[Sequence[int]], *names: str) -> tuple[str, list[str]]:
    """A query that gives rows of whole numbers under these names, and its parameters."""
    given = list(values)
    if connection.vendor == "postgresql":
        arrays = ", ".join("%s::bigint[]" for _ in names)
        columns = [array(row[at] for row in given) for at in range(len(names))]
        return f"SELECT * FROM unnest({arrays}) AS given ({', '.join(names)})", columns
    cells = ", ".join(f"json_extract(value, '$[{at}]') AS {name}" for at, name in enumerate(names))
    return f"SELECT {cells} FROM json_each(%s) LIMIT -1", [_json(given)]  # the limit has each row parsed once


def for_each(given: str, table: str, ids: str) -> str:
    """SQL to follow FROM: each row of the query `given`, with the table's rows as `found`.

    `ids` selects those of one `given.value`, so its limit holds for each.
    """
    if connection.vendor == "postgresql":
        return f"({given}) AS given, LATERAL ({ids}) AS few (id) JOIN {table} found ON found.id = few.id"
    return f"({given}) AS given CROSS JOIN {table} found ON found.id IN ({ids})"


def grouped(found: Iterable[Row]) -> dict[Any, list[Row]]:
    """By the first column, each without it."""
    groups = defaultdict(list)
    for row in found:
        groups[row[0]].append(row[1:])
    return dict(groups)


def in_use(tenant_id: int, models: Sequence[type[Table]]) -> list[type[Table]]:
    """Those of which the tenant has any row. It is far quicker than the ORM's one query for each."""
    tables = [f"EXISTS (SELECT 1 FROM {model._meta.db_table} WHERE tenant_id = %s)" for model in models]
    (found,) = rows(f"SELECT {', '.join(tables)}", *[tenant_id] * len(models))
    return list(compress(models, found))


def lists(*columns: str) -> str:
    """SQL for a JSON list of each column's whole numbers, or null. It is read far quicker than rows are."""
    each = "string_agg({}::text, ',')" if connection.vendor == "postgresql" else "group_concat({})"
    return "'[[' || " + " || '],[' || ".join(map(each.format, columns)) + " || ']]'"


def whole_number(column: str, key: str) -> str:
    """SQL for the number under a key of a JSON column."""
    if connection.vendor == "postgresql":
        return f"({column} ->> '{key}')::bigint"
    return f"json_extract({column}, '$.{key}')"


def array(values: Iterable[float]) -> str:
    """PostgreSQL's own notation, written far faster than its driver writes a list."""
    return "{" + _json(list(values))[1:-1] + "}"


def reserve_ids(table: str, number: int) -> list[int]:
    """Ids for rows that the caller inserts next, in the same transaction."""
    if not number:
        return []
    if connection.vendor == "postgresql":
        statement = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
        return sorted(row[0] for row in rows(statement, table, number))
    last = rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = %s", table)[0][0]
    return list(range(last + 1, last + 1 + number))


def lock_tenant(tenant_id: int) -> None:
    """Makes the transaction the tenant's only writer of episodes and cases.

    It is two locks, always taken in this order, so that alerts can go in while a batch is investigated.
    On SQLite every transaction already holds the one write lock.
    """
    lock_verdicts(tenant_id)
    lock_alerts(tenant_id)


def lock_verdicts(tenant_id: int) -> None:
    """Keeps out every writer but ingest. It is for reading: to write, take `lock_alerts` too."""
    _lock(VERDICT_LOCKS, tenant_id)


def lock_alerts(tenant_id: int) -> None:
    """All that ingest needs. Whoever holds only this must not ask for another."""
    _lock(ALERT_LOCKS, tenant_id)


def _lock(kind: int, tenant_id: int) -> None:
    if connection.vendor == "postgresql":
        rows("SELECT pg_advisory_xact_lock(%s, %s::int)", kind, tenant_id)
