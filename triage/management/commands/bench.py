from argparse import ArgumentParser
from importlib import import_module
from typing import Any

import orjson

from aisoc import commands
from triage.evaluation.benches import BENCHES, DEFAULT
from triage.evaluation.labels import BadLabels


class Command(commands.Command):
    help = f"Run a benchmark. With none named, `{DEFAULT}`."

    def run_from_argv(self, argv: list[str]) -> None:
        if argv[2:] and argv[2] not in (*BENCHES, "-h", "--help"):
            argv = [*argv[:2], DEFAULT, *argv[2:]]
        super().run_from_argv(argv)

    def add_arguments(self, parser: ArgumentParser) -> None:
        benches = parser.add_subparsers(dest="bench", required=True)
        for name in BENCHES:
            module = import_module(f"triage.evaluation.benches.{name}")
            about = module.__doc__ or ""
            bench = benches.add_parser(name, help=about.partition("\n")[0], description=about)
            bench.add_argument("--json", action="store_true", help="print the figures on one line")
            module.add_arguments(bench)
        commands.add_tenant_option(parser, benches.choices.values())

    def handle(self, **options: Any) -> None:
        try:
            figures = import_module(f"triage.evaluation.benches.{options['bench']}").run(options)
        except BadLabels as error:
            raise commands.WrongCall(str(error)) from error
        self.stdout.write(
            orjson.dumps(figures, option=0 if options["json"] else orjson.OPT_INDENT_2).decode()
        )
