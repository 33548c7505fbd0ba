"""Creates and upgrades the database on first use."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from aisoc.locks import lock


def pending_migrations() -> list[str]:
    executor = MigrationExecutor(connection)
    return [str(migration) for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def ensure_migrated() -> None:
    if pending_migrations():
        with lock("migrate"):
            call_command("migrate", verbosity=0, skip_checks=True)
