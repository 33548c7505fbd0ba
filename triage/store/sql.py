"""The few statements that SQLite and PostgreSQL need written differently."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from django.db import connection

Row = tuple[Any, ...]
TENANT_LOCKS = 0x616973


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
        each(f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(values[0]))})", values)
        return
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy,
    ):
        for value in values:
            copy.write_row(value)


def among(values: Iterable[int]) -> tuple[str, Any]:
    """SQL to follow a column, and its one parameter, so that no limit on parameters applies."""
    if connection.vendor == "postgresql":
        return "= ANY(%s::bigint[])", list(values)
    return "IN (SELECT value FROM json_each(%s))", orjson.dumps(list(values)).decode()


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

    On SQLite every transaction already holds the one write lock.
    """
    if connection.vendor == "postgresql":
        rows("SELECT pg_advisory_xact_lock(%s, %s::int)", TENANT_LOCKS, tenant_id)
