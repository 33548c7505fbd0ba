import sys
from argparse import ArgumentParser
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import orjson
from django.db.models import Count, Q, Sum

from aisoc import commands, database, memory
from aisoc.tenancy.models import Tenant
from triage.engine.words import count
from triage.intake.outcomes import Placement
from triage.investigation import late, model_work
from triage.investigation.ahead import forked
from triage.investigation.investigate import due, investigate_all
from triage.management import files, upgrading, verdicts
from triage.management.commands import ingest
from triage.management.reading import add_reader_options
from triage.models import Case, Episode
from triage.readings import queue as reading_queue

SHOWN_CASES = 10
LARGE = 50_000  # alerts


class Command(ingest.Command):
    help = "Ingest files, investigate everything due in time order, and print a summary."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", metavar="FILE", help="plain or gzipped; - is standard input")
        parser.add_argument("--out", metavar="PATH", help="write each alert's verdict as a JSON line")
        parser.add_argument("--no-debate", action="store_true", help="leave the model's work to a worker")
        parser.add_argument(
            "--settle", action="store_true", help="judge again what late alerts bear on, however few they are"
        )
        add_reader_options(parser)
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        files.check_readable(options["files"])
        tenant = self.tenant(options)
        lines = self._open(options["out"], options["files"])
        placements = [Placement(name) for name in options["files"]]
        results = [
            self.ingest(tenant, name, options, placement.add if lines else None)
            for name, placement in zip(options["files"], placements, strict=True)
        ]
        if sum(result.accepted for result in results) >= LARGE:
            memory.release("triage.store", "triage.fields", "triage.vendors", "triage.engine")
        upgrading.finish(tenant)
        verdicts.finish(tenant)
        if said := late.settle_files(tenant, options["settle"]).sentence():
            self.stdout.write(said)
        with forked.helpers(tenant) as ready, files.progress() as bar:
            database.work_in_bulk()
            task = bar.add_task("Investigating", total=due(tenant).count())
            investigate_all(tenant, lambda done: bar.advance(task, done), ready, verdicts.finish)
        if not options["no_debate"]:
            self._debate(tenant)
        if lines:
            with nullcontext() if options["out"] == "-" else lines:
                for placement in placements:
                    lines.writelines(orjson.dumps(line) + b"\n" for line in placement.verdicts(tenant))
        self._summarise(tenant)
        self.fail_if_unreadable(results)

    def _open(self, path: str | None, inputs: list[str]) -> BinaryIO | None:
        if path is None:
            return None
        if path == "-":
            self.stdout = self.stderr  # standard output is for the lines alone
            return sys.stdout.buffer
        if Path(path).resolve() in (Path(name).resolve() for name in inputs):
            raise commands.WrongCall(f"--out {path} would overwrite an input file")
        try:
            return Path(path).open("wb")
        except OSError as error:
            raise commands.WrongCall(f"--out {path}: {error.strerror}") from error

    def _debate(self, tenant: Tenant) -> None:
        if waiting := model_work.debates_waiting(tenant) + reading_queue.waiting(tenant).count():
            with files.progress() as bar:
                task = bar.add_task("Reading and debating", total=waiting)
                notices = model_work.drain(tenant, lambda *_: bar.advance(task))
            for notice in notices:
                self.stderr.write(notice)

    def _summarise(self, tenant: Tenant) -> None:
        # Not grouped, for which SQLite would sort every episode in memory.
        totals = Episode.objects.filter(tenant=tenant).aggregate(
            alerts=Sum("alert_count", default=0),
            episodes=Count("pk"),
            **{name: Count("pk", filter=Q(disposition=name)) for name in ("escalate", "review", "dismiss")},
        )
        queue = Case.objects.filter(tenant=tenant, status__in=Case.ACTIVE).order_by("-urgency", "pk")
        waiting = queue.count()
        self.stdout.write(
            f"{count(totals['alerts'], 'alert')} in {count(totals['episodes'], 'episode')}: "
            f"{totals['escalate']:,} escalated, {totals['review']:,} to review, "
            f"{totals['dismiss']:,} dismissed. {count(waiting, 'open case')}."
        )
        for case in queue[:SHOWN_CASES]:
            self.stdout.write(f"  case {case.pk:<4} {case.disposition:<8}  {commands.printable(case.title)}")
        if waiting > SHOWN_CASES:
            self.stdout.write(f"  and {waiting - SHOWN_CASES:,} more")
