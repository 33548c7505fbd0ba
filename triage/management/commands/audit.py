from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from aisoc import commands
from aisoc.tenancy.models import Tenant
from triage.engine.words import count
from triage.models import Investigation
from triage.operations.audit import audit


class Command(commands.Command):
    help = "Check every ledger's chain, and recompute its probabilities and disposition."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands.add_tenant_option(parser)
        parser.add_argument("--all-tenants", action="store_true", help="check every tenant")

    def handle(self, *, all_tenants: bool, **options: Any) -> None:
        tenant = self.tenant(options)
        reports = []
        for one in Tenant.objects.order_by("name") if all_tenants else [tenant]:
            reports.append(audit(one))
            for fault in reports[-1].faults:
                self.stderr.write(commands.printable(f"tenant {one}, {fault}" if all_tenants else fault))
        investigations = sum(report.investigations for report in reports)
        checked = count(investigations, "investigation")
        if faults := sum(len(report.faults) for report in reports):
            raise CommandError(f"{count(faults, 'fault')} in {checked}.")
        pruned = sum(report.pruned for report in reports)
        remark = f" Retention has removed the ledgers of {pruned:,}." if pruned else ""
        if forgotten := sum(report.forgotten for report in reports):
            remark += f" Retention has removed {count(forgotten, 'episode')} whole."
        if judgements := sum(report.judgements for report in reports):
            remark = f" The same goes for {count(judgements, 'judgement')} of stories.{remark}"
        if not investigations and Investigation.objects.exists():
            remark = " Other tenants have some: name one with --tenant, or pass --all-tenants."
        self.stdout.write(f"{checked} checked: every chain holds and every verdict follows.{remark}")
