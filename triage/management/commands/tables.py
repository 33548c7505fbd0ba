from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import orjson

from aisoc import commands
from triage.evaluation import counting
from triage.evaluation.labels import BadLabels
from triage.evaluation.runs import LabelledFile, observe


class Command(commands.Command):
    help = "Count likelihood tables from labelled files. AISOC_TABLES=PATH then uses them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "files", nargs="+", metavar="FILE", help="alerts, with NAME.labels.csv.gz beside them"
        )
        parser.add_argument("--out", required=True, type=Path, metavar="PATH")
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        if not options["out"].parent.is_dir():
            raise commands.WrongCall(f"--out: {options['out'].parent} is not a folder")
        try:
            files = [LabelledFile.named(name) for name in options["files"]]
            tables = counting.count(counting.weighted(observe(file) for file in files))
        except BadLabels as error:
            raise commands.WrongCall(str(error)) from error
        readable = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
        options["out"].write_bytes(orjson.dumps(tables.counts.model_dump(), option=readable))
        self.stdout.write(f"{options['out']}: tables {tables.hash}")
