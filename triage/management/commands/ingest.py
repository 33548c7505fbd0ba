from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.management.base import CommandError

from aisoc import commands, database
from aisoc.tenancy.models import Tenant
from triage import formats
from triage.due import wake
from triage.engine.words import count
from triage.intake.events import ingest_events
from triage.intake.ingest import Ingested, ingest
from triage.management import files
from triage.management.reading import add_reader_options, reader_options
from triage.store import history
from triage.store.preparing import prepared

BULK = 10_000  # alerts


class Command(commands.Command):
    help = "Store alerts and their episodes, or events."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="plain or gzipped; - is standard input")
        parser.add_argument(
            "--events", action="store_true", help="keep log records as evidence; never triage them"
        )
        add_reader_options(parser)
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        files.check_readable(options["files"])
        tenant = self.tenant(options)
        store = self.ingest_events if options["events"] else self.ingest
        results = [store(tenant, name, options) for name in options["files"]]
        wake()
        self.fail_if_unreadable(results)

    def ingest(
        self,
        tenant: Tenant,
        name: str,
        options: dict[str, Any],
        placed: Callable[[int, int], object] | None = None,
    ) -> Ingested:
        database.work_in_bulk()
        read = partial(formats.read_all, options=reader_options(options, tenant))
        with files.records(name, read, prepared) as alerts:
            result = ingest(tenant, alerts, name, placed)
        if result.accepted >= BULK:
            database.analyse(history.TABLES)
        files.report(name, result, "alert", self.stdout.write, self.stderr.write)
        return result

    def ingest_events(self, tenant: Tenant, name: str, options: dict[str, Any]) -> Ingested:
        with files.records(
            name, partial(formats.read_events, options=reader_options(options, tenant))
        ) as events:
            result = ingest_events(tenant, events, name)
        files.report(name, result, "event", self.stdout.write, self.stderr.write)
        return result

    @staticmethod
    def fail_if_unreadable(results: list[Ingested]) -> None:
        if unreadable := sum(result.unreadable for result in results):
            raise CommandError(f"{count(unreadable, 'record')} could not be read; the rest went in.")
        if empty := sum(result.gave_nothing for result in results):
            raise CommandError(f"{count(empty, 'file')} gave nothing to store.")
        if any(doubt.kind == "list" for result in results for doubt in result.half_read):
            raise CommandError("A list of records was left unread; the rest went in.")
