"""Creates and upgrades the database on first use."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import iter_modules

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from aisoc.locks import lock
from aisoc.planner import set_statistics


def _pending() -> list[Migration]:
    executor = MigrationExecutor(connection)
    return [migration for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def _all_recorded() -> bool:
    """Goes by the files' names, since importing every migration takes longer than most commands."""
    applied = MigrationRecorder(connection).applied_migrations()
    return all(
        (app.label, module.name) in applied
        for app in apps.get_app_configs()
        for module in iter_modules([str(Path(app.path) / "migrations")])
    )


def ensure_migrated() -> None:
    file = Path(connection.settings_dict["NAME"])
    if connection.vendor == "sqlite" and not (file.exists() and file.stat().st_size):
        with lock("migrate"):  # of two that turn on a new file's log, SQLite fails one without waiting
            connection.ensure_connection()
    if not _all_recorded() and _pending():
        with lock("migrate"):
            if set(connection.introspection.table_names()) <= {"django_migrations"}:
                create_schema()
            else:
                call_command("migrate", verbosity=0, skip_checks=True)


def work_in_bulk() -> None:
    """For a command that writes much on one connection. A batch's pages then stay in SQLite's cache."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA cache_size=-32000")
            cursor.execute("PRAGMA wal_autocheckpoint=8000")  # pages; each batch changes many of the same


def analyse(tables: Sequence[str]) -> None:
    """After a bulk load. PostgreSQL would do it itself, but only a minute into the work that follows."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(tables)}")


def create_schema() -> None:
    """Makes an empty database straight from the models, which is several seconds quicker than migrating.

    A migration that makes something that no model describes, such as a trigger, names the function
    that does so as `beyond_models`. A test holds the result equal to that of the migrations.
    """
    migrations, recorder = _pending(), MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.managed:
                editor.create_model(model)
        if connection.vendor == "postgresql":
            # Migrations give Django's own join tables a wide id, though its models say otherwise.
            for join in apps.get_models(include_auto_created=True):
                if join._meta.auto_created:
                    editor.execute(f"ALTER TABLE {join._meta.db_table} ALTER COLUMN id TYPE bigint")
        for migration in migrations:
            if create := getattr(type(migration), "beyond_models", None):
                create(apps, editor)
            recorder.record_applied(migration.app_label, migration.name)
    set_statistics()
