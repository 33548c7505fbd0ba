from argparse import ArgumentParser
from typing import Any

from aisoc import commands, database
from aisoc.tenancy.access import Caller
from triage import formats
from triage.casework import baseline, consequences
from triage.engine.words import count
from triage.intake.backfill import backfill
from triage.investigation import late
from triage.investigation.investigate import due, investigate_all
from triage.management import files, upgrading, verdicts
from triage.management.commands import ingest
from triage.management.reading import add_reader_options, reader_options


class Command(commands.Command):
    help = "Triage old alerts for their history. It notifies nobody and debates nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", metavar="FILE", help="plain or gzipped; - is standard input")
        add_reader_options(parser)
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        files.check_readable(options["files"])
        tenant = self.tenant(options)
        database.work_in_bulk()
        reading, results = reader_options(options, tenant), []
        for name in options["files"]:
            with files.opened(name) as stream:
                results.append(backfill(Caller.operator(tenant), formats.read(stream, reading), name))
            files.report(name, results[-1], "alert", self.stdout.write, self.stderr.write)
        upgrading.finish(tenant)
        verdicts.finish(tenant)
        explained = consequences.of_backfill(tenant)
        if said := late.settle_files(tenant).sentence():
            self.stdout.write(said)
        with files.progress() as bar:
            task = bar.add_task("Investigating", total=due(tenant).count())
            investigate_all(tenant, lambda done: bar.advance(task, done), record=verdicts.finish)
        if explained:
            self.stdout.write(
                f"The history explains {count(explained, 'episode')} that had been in the queue."
            )
        self.stdout.write(
            f"The Baseline page has {count(len(baseline.groups(tenant)), 'recurring group')} to clear."
        )
        ingest.Command.fail_if_unreadable(results)
