"""The options of every command that reads alerts."""

from argparse import ArgumentParser
from datetime import UTC, datetime, tzinfo
from ipaddress import ip_network
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from aisoc.commands import WrongCall
from triage.formats import Options


def add_reader_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timezone", metavar="ZONE", help="of times that name no zone, such as Europe/Paris or +02:00 (UTC)"
    )
    parser.add_argument("--date-order", choices=("dmy", "mdy"), help="how to read a date such as 03/04/2026")
    parser.add_argument(
        "--home-network",
        metavar="CIDR",
        action="append",
        help="a range that is yours, besides the private ones; may be repeated",
    )


def reader_options(options: dict[str, Any]) -> Options:
    try:
        networks = tuple(ip_network(network, strict=False) for network in options.get("home_network") or ())
    except ValueError as error:
        raise WrongCall(f"--home-network: {error}") from error
    return Options(_zone(options.get("timezone")), options.get("date_order"), networks)


def _zone(name: str | None) -> tzinfo:
    if not name:
        return UTC
    try:
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name[0] in "+-" else ZoneInfo(name)
    except (ValueError, OSError, ZoneInfoNotFoundError) as error:
        raise WrongCall(f"--timezone: {name!r} is not a zone such as Europe/Paris or +02:00") from error
