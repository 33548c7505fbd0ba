"""The header that syslog puts before a line."""

import re

from triage.formats.records import BadRecord, Options
from triage.formats.times import read_time

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
HEADER = re.compile(
    r"(?:\d{1,6} )?(?:<\d{1,3}>(?:1 )?)? ?"
    r"(?P<time>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\S{0,20}"
    r"|(?:\d{4} )?[A-Z][a-z]{2} {1,2}\d{1,2} (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d{1,9})?)"
    r"(?: (?P<host>[\w.:-]{0,254}\w) )?"
)


def time_of(line: str, options: Options) -> float:
    if match := HEADER.match(line):
        return read_time(match["time"], options)
    raise BadRecord("the line has no time")


def host_of(line: str) -> str | None:
    match = HEADER.match(line)
    return match["host"] if match else None
