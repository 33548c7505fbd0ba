from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from aisoc import commands
from triage.engine.words import count
from triage.services.audit import audit


class Command(commands.Command):
    help = "Check every ledger's chain, and recompute its probabilities and disposition."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands.add_tenant_option(parser)

    def handle(self, **options: Any) -> None:
        report = audit(self.tenant(options))
        for fault in report.faults:
            self.stderr.write(commands.printable(fault))
        checked = count(report.investigations, "investigation")
        if report.faults:
            raise CommandError(f"{count(len(report.faults), 'fault')} in {checked}.")
        pruned = f" Retention has removed the ledgers of {report.pruned:,}." if report.pruned else ""
        self.stdout.write(f"{checked} checked: every chain holds and every verdict follows.{pruned}")
