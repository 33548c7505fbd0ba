import json

from tests.helpers.processes import Installation

DESCRIBE = """
import json
from django.db import connection
schema = {}
with connection.cursor() as cursor:
    look = connection.introspection
    for table in look.table_names():
        columns = [(c.name, str(c.type_code), c.null_ok) for c in look.get_table_description(cursor, table)]
        found = look.get_constraints(cursor, table).values()
        for rule in found:
            if rule["primary_key"]:
                rule["columns"] = sorted(rule["columns"])  # SQLite lists them in the table's order
        rules = [
            [repr(rule.get(part)) for part in ("columns", "unique", "foreign_key", "index", "check")]
            for rule in found
        ]
        schema[table] = [sorted(columns), sorted(rules)]
    sqlite = "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    postgresql = "SELECT tgname FROM pg_trigger WHERE NOT tgisinternal"
    cursor.execute(sqlite if connection.vendor == "sqlite" else postgresql)
    schema["triggers"] = sorted(cursor.fetchall())
    if connection.vendor == "sqlite":
        cursor.execute("SELECT tbl, stat FROM sqlite_stat1")
        schema["statistics"] = sorted(cursor.fetchall())
    cursor.execute("SELECT app, name FROM django_migrations")
    schema["applied"] = sorted(cursor.fetchall())
print(json.dumps(schema))
"""


def test_a_new_database_equals_a_migrated_one(new_installation):
    created, migrated = new_installation(), new_installation()
    created.run("audit")
    migrated.run("migrate", "--skip-checks")
    schemas = [
        json.loads(one.run("shell", "--no-imports", "-c", DESCRIBE).stdout) for one in (created, migrated)
    ]
    assert ["ledger_is_append_only"] in schemas[0]["triggers"]
    assert schemas[0] == schemas[1]


FIRST_USE = """
import sqlite3
from contextlib import contextmanager
from django.conf import settings
from aisoc import database

rival = sqlite3.connect(settings.DATABASES["default"]["NAME"])
rival.execute("BEGIN IMMEDIATE")  # as another process is, while it turns on the log under the lock

@contextmanager
def once_the_rival_is_done(name):
    rival.close()
    yield True

database.lock = once_the_rival_is_done
database.ensure_migrated()
"""


def test_two_commands_may_be_the_first_to_open_the_database(tmp_path):
    Installation(tmp_path).run("shell", "--no-imports", "-c", FIRST_USE)
