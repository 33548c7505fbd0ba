"""What every subcommand shares: `--tenant`, a migrated database, and the exit statuses."""

from argparse import ArgumentParser
from typing import Any

import orjson
from django.core.management.base import BaseCommand, CommandError

from aisoc.database import ensure_migrated
from aisoc.tenancy.models import Tenant
from aisoc.tenancy.services import tenant_named


class WrongCall(CommandError):
    """The arguments make no sense. A plain CommandError is a failed check or unreadable input."""

    def __init__(self, message: str) -> None:
        super().__init__(message, returncode=2)


def printable(text: str) -> str:
    """Alert text must not reach a terminal with its escape sequences."""
    return "".join(character if character.isprintable() else " " for character in text)


def add_tenant_option(parser: ArgumentParser) -> None:
    parser.add_argument("--tenant", default="default", help="the tenant's name; made on first use")


class Command(BaseCommand):
    requires_system_checks: list[str] = []  # they would import every page on each call
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def tenant(self, options: dict[str, Any]) -> Tenant:
        ensure_migrated()
        try:
            return tenant_named(options["tenant"])
        except ValueError as error:
            raise WrongCall(str(error)) from error

    def print_json(self, value: object) -> None:
        self.stdout.write(orjson.dumps(value).decode())
