"""From a stream to alerts: find the records, give each to its reader, and number the results."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import orjson

from triage.formats import catalogue, columns, framing, syslog, tables
from triage.formats.limits import MAX_COMMAND, MAX_KEPT, MAX_NAME, MAX_TEXT, MAX_TITLE
from triage.formats.records import Alert, BadRecord, Format, Options, Record, Unreadable
from triage.formats.source import Source
from triage.formats.times import read_time
from triage.formats.values import address, fingerprint, text

DEFAULTS = Options()
Reader = Callable[[Any, str], Alert | None]


def read(stream: BinaryIO, options: Options = DEFAULTS) -> Iterator[Alert | Unreadable]:
    """The alerts in a stream of any supported format."""
    return _read(stream, options, catalogue.ALERTS)


def read_events(stream: BinaryIO, options: Options = DEFAULTS) -> Iterator[Alert | Unreadable]:
    """The log records in a stream, to be kept as evidence."""
    return _read(stream, options, catalogue.EVENTS)


def _read(stream: BinaryIO, options: Options, formats: Sequence[Format]) -> Iterator[Alert | Unreadable]:
    source = Source(stream, options.max_bytes)
    records: Iterator[tuple[Any, str]]
    if header := _header(source):
        records, reader = tables.rows(source, header), _row_reader(header, options)
    else:
        records, reader = framing.frames(source), _value_reader(options, formats)
    position = 0
    for position, (value, original) in enumerate(records, 1):
        try:
            if type(value) is BadRecord:
                raise value
            alert = reader(value, original)
        except BadRecord as error:
            yield Unreadable(position, str(error), original)
            continue
        if alert is not None:
            alert.record = position
            if len(original) > MAX_NAME:
                _cap(alert)
            yield alert
    if source.fault:
        yield Unreadable(position + 1, source.fault, source.text[source.at : source.at + MAX_KEPT])


def _header(source: Source) -> tables.Header | None:
    opening = source.head(1)[0].lstrip("\ufeff \t")
    if opening.startswith("{") or framing.ARRAY.match(opening):
        return None
    lines = source.head(tables.HEADER_WITHIN)
    for number, line in enumerate(lines):
        if any(matches(line) for _, matches, _ in catalogue.LINES) or syslog.HEADER.match(line):
            return tables.find_header(lines[:number])
    return tables.find_header(lines)


def _value_reader(options: Options, formats: Sequence[Format]) -> Reader:
    def read_value(value: Any, original: str) -> Alert | None:
        if type(value) is dict:
            alert = _read_object(value, options, formats)
        elif type(value) is str:
            alert = _read_line(value, options, formats)
        else:
            raise BadRecord("the record is not a JSON object")
        if alert is not None:
            alert.original = original
        return alert

    return read_value


def _read_object(record: Record, options: Options, formats: Sequence[Format]) -> Alert | None:
    for format in formats:
        if format.matches(record):
            alert = format.read(record, options)
            if alert is not None:
                alert.format = format.name
                alert.fingerprint = _fingerprint(format.content(record))
            return alert
    raise BadRecord(f"not a known format; its fields are {', '.join(list(record)[:8])[:200] or 'none'}")


def _read_line(line: str, options: Options, formats: Sequence[Format]) -> Alert | None:
    if (start := line.find('{"')) > 0 and type(record := framing.embedded(line[start:])) is dict:
        return _read_object(record, options, formats)  # JSON sent through syslog
    for name, matches, reader in catalogue.LINES:
        if matches(line):
            alert = reader(line, options)
            alert.format, alert.fingerprint = name, fingerprint(line.encode())
            return alert
    raise BadRecord("the line is not JSON, CSV with a header, or a known kind of log line")


def _row_reader(header: tables.Header, options: Options) -> Reader:
    found = columns.recognise(header.names)
    at = {field: header.names.index(name) for field, name in found.items()}

    def read_basic(cells: list[str], original: str) -> Alert:
        time, rule = read_time(cells[at["time"]], options), cells[at["rule"]].strip()
        if not rule:
            raise BadRecord("the record names no rule or title")
        host = text(cells[at["host"]]) if "host" in at else None
        written = cells[at["host_ip"]].strip() if "host_ip" in at else ""
        identity = fingerprint(f"{time}\n{rule}\n{host}\n{written}".encode())
        alert = Alert(0, "csv", time, rule, original, identity)
        alert.host_ip = address(written)
        alert.host = host or alert.host_ip or text(written)
        return alert

    def read_row(cells: list[str], original: str) -> Alert:
        if missing := [field for field in ("time", "rule") if field not in at]:
            raise BadRecord(f"no column is recognised as the {' or the '.join(missing)}")
        record = {name: cell.strip() for name, cell in zip(header.names, cells, strict=False) if name}
        alert = columns.build({field: record[name] for field, name in found.items()}, options)
        alert.format, alert.original = "csv", orjson.dumps(record).decode()
        alert.fingerprint = _fingerprint({columns.plain(name): cell for name, cell in record.items()})
        return alert

    basic = {"time", "rule"} <= at.keys() <= columns.BASIC and len(at) == sum(map(bool, header.names))
    return read_basic if basic else read_row


def _fingerprint(content: object) -> int:
    return fingerprint(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))


def _cap(alert: Alert) -> None:
    """The original keeps what is cut here."""
    if len(alert.original) > MAX_TITLE:
        alert.rule = alert.rule[:MAX_TITLE]
        alert.copy_of = alert.copy_of and alert.copy_of[:MAX_TITLE]
        alert.command_line = alert.command_line and alert.command_line[:MAX_COMMAND]
        alert.target = alert.target and alert.target[:MAX_COMMAND]
    alert.message = alert.message and alert.message[:MAX_TEXT]
    alert.rule_id = alert.rule_id and alert.rule_id[:MAX_NAME]
    alert.host = alert.host and alert.host[:MAX_NAME]
    alert.host_id = alert.host_id and alert.host_id[:MAX_NAME]
    alert.user = alert.user and alert.user[:MAX_NAME]
    alert.actor = alert.actor and alert.actor[:MAX_NAME]
    alert.process = alert.process and alert.process[:MAX_NAME]
