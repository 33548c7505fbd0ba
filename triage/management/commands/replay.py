from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from aisoc import commands
from triage import formats
from triage.engine.words import count
from triage.evaluation.labels import BadLabels, beside, read_labels
from triage.evaluation.replay import export, runs
from triage.evaluation.replay.split import CannotReplay, parse_split
from triage.management import files
from triage.management.reading import add_reader_options, reader_options


class Command(commands.Command):
    help = "Triage again with only what was known at a split, and grade the rest. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "file", nargs="?", metavar="FILE", help="without one, stored episodes against analysts' decisions"
        )
        parser.add_argument("--labels", metavar="PATH", help="by default NAME.labels.csv.gz beside the file")
        parser.add_argument(
            "--split", default="", help="a time, or the share of episodes that is history (50%%)"
        )
        parser.add_argument(
            "--unfrozen", action="store_true", help="use today's knowledge, which may flatter"
        )
        parser.add_argument("--json", action="store_true", help="instead of Markdown")
        add_reader_options(parser)
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        try:
            report = self._replay(options)
        except (BadLabels, CannotReplay) as error:
            raise CommandError(commands.printable(str(error))) from error
        if options["json"]:
            self.print_json(report)
        else:
            self.stdout.write(export.markdown(report))
        file = report["method"].get("file", {})
        for each in file.get("rejected", ()):
            self.stderr.write(
                f"{file['name']}: record {each['record']}: {commands.printable(each['reason'])}"
            )
        if file.get("unreadable"):
            raise CommandError(f"{count(file['unreadable'], 'record')} could not be read")

    def _replay(self, options: dict[str, Any]) -> dict[str, Any]:
        name, frozen = options["file"], not options["unfrozen"]
        try:
            split = parse_split(options["split"])
        except ValueError as error:
            raise commands.WrongCall(f"--split: {error}") from error
        if options["labels"] and not name:
            raise commands.WrongCall("--labels needs the FILE whose records it labels")
        labels = read_labels(self._labels(name, options["labels"])) if name else {}
        tenant = self.tenant(options)
        reading = reader_options(options, tenant)
        with files.progress() as bar:
            task = bar.add_task("Replaying", total=None)

            def progress(done: int, total: int) -> None:
                bar.update(task, completed=done, total=total or None)

            if not name:
                return runs.of_decisions(tenant, split, frozen, progress)
            with files.opened(name) as stream:
                records = formats.read(stream, reading)
                return runs.of_file(tenant, Path(name).name, records, labels, split, frozen, progress)

    def _labels(self, name: str, given: str | None) -> Path:
        files.check_readable([name])
        if given:
            files.check_readable([given])
        elif not beside(Path(name)).is_file():
            raise commands.WrongCall(f"give --labels PATH: there is no {beside(Path(name))}")
        return Path(given) if given else beside(Path(name))
