from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from aisoc import commands
from aisoc.tenancy.access import Caller
from triage.operations import retention


class Command(commands.Command):
    help = "Remove a tenant's old alerts, ledgers and episodes. Open cases and what people decided stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--days", type=int, default=settings.AISOC_RETENTION_DAYS, help="how many days to keep"
        )
        parser.add_argument("--dry-run", action="store_true", help="only say what would go")
        commands.add_tenant_option(parser)

    def handle(self, *, days: int, dry_run: bool, **options: Any) -> None:
        if days < 1:
            raise commands.WrongCall("say how many days to keep, 1 or more: --days or AISOC_RETENTION_DAYS")
        tenant = self.tenant(options)
        gone = retention.preview(tenant, days) if dry_run else retention.prune(Caller.operator(tenant), days)
        self.stdout.write(
            f"{'Would remove' if dry_run else 'Removed'} {gone.alerts:,} alerts, {gone.events:,} events, "
            f"{gone.ledgers + gone.judgements:,} ledgers, {gone.reports:,} reports and "
            f"{gone.unreadable_records:,} unreadable records from {tenant}, "
            f"and {gone.episodes:,} episodes and {gone.cases:,} cases whole."
        )
