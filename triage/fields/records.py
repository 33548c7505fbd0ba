"""What a reader yields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from ipaddress import IPv4Network, IPv6Network
from typing import Any

from aisoc.errors import BadInput

SEVERITIES = ("info", "low", "medium", "high", "critical")
ENTITY_KINDS = ("host", "user", "address", "domain", "url", "file", "hash", "process", "mailbox")


@dataclass(slots=True)
class Alert:
    """One sensor record, normalised. Its text holds no NUL and no lone surrogate.

    An event, which is stored only as evidence, has the same form.
    """

    record: int  # position in its file, from 1
    format: str
    time: float  # seconds since the epoch
    rule: str
    original: str  # the record as it came
    fingerprint: int  # signed 64-bit hash of the record, less transport fields
    rule_id: str | None = None
    severity: str | None = None  # one of SEVERITIES
    host: str | None = None  # the protected endpoint's name, or its address if it has none
    host_ip: str | None = None
    host_id: str | None = None  # the sensor's stable id for the endpoint, such as an agent id
    user: str | None = None
    src_ip: str | None = None
    dest_ip: str | None = None
    actor: str | None = None  # who acted: the user, or the address that opened the connection
    process: str | None = None
    command_line: str | None = None
    target: str | None = None  # what was acted on: a URL, path, registry key, task or DNS name
    message: str | None = None  # the log line or description, with whatever the sender controlled
    succeeded: bool | None = None  # whether the attempt worked, where the record says
    copy_of: str | None = None  # the rule of another sensor's alert that this one only repeats
    techniques: list[str] = field(default_factory=list)  # ATT&CK ids, such as T1110
    tactics: list[str] = field(default_factory=list)  # ATT&CK short names, such as credential-access
    entities: list[tuple[str, str]] = field(default_factory=list)  # (kind, value), beyond the fields above

    sensor: str | None = None  # the product or log that saw it, such as sysmon, whoever relayed it
    title: str | None = None  # the vendor's own title, where `rule` is a relay's generic one
    operation: str | None = None  # the vendor's word for what was done, such as New-InboxRule
    details: str | None = None  # the operation's parameters, a line each as Name=Value
    posture: str | None = None  # the check or weakness, if this is a state; `succeeded` if it passes

    path: str | None = None  # the program's, in full
    decoded: str | None = None  # what the command line hides in an encoding
    parent: str | None = None  # the file name of the program that started it
    parent_path: str | None = None
    parent_command_line: str | None = None
    process_id: str | None = None  # a unique id where the sensor has one, else the number
    parent_id: str | None = None
    session: str | None = None  # the logon's or the cloud session's id

    user_names: list[str] = field(default_factory=list)  # all that the record calls `user`'s account
    country: str | None = None  # of `src_ip`
    network: str | None = None  # who owns `src_ip`
    device: str | None = None  # what was signed in from, by name
    managed: bool | None = None  # whether that device is the organisation's
    client: str | None = None  # the user agent or application

    finding_id: str | None = None  # the vendor's id, where it sends the same finding again as it changes
    last_seen: float | None = None  # when such a finding last happened, if it can recur
    updated_at: float | None = None  # when its vendor last changed it


@dataclass(slots=True)
class Prepared(Alert):
    """An alert on its way to the store, with what `triage.store.preparing` found in it."""

    signals: dict[str, str] = field(default_factory=dict)
    shape: str = ""
    behaviour: tuple[str, ...] = ()
    instruction: str | None = None


@dataclass(slots=True)
class Unreadable:
    record: int
    reason: str
    original: str
    zone: str = ""  # given with its input, and needed to read it again
    earlier: int = 0  # identical records that its feed delivered before this input


@dataclass(slots=True)
class PassedOver:
    """Ends an input that held records which are no alerts, such as a firewall's traffic log."""

    record: int  # the position of the last of them
    count: int
    original: str = ""


@dataclass(slots=True)
class HalfRead:
    """Ends an input, for alerts that went in though the reader had to guess or leave something out."""

    record: int  # the position of the first of them
    kind: str  # "subject", "time" or "list"
    reason: str
    original: str  # of the first, as a JSON object
    count: int = 1


Found = Alert | Unreadable | PassedOver | HalfRead


class BadRecord(BadInput):
    """Raised by a reader, with a reason that an admin can act on."""


@dataclass(frozen=True, slots=True)
class FieldMapping:
    fields: dict[
        str, str
    ]  # from a name in mappings.FIELDS to a column or dotted path; time and rule at least
    severities: dict[str, str] = field(default_factory=dict)  # from the source's, in lower case, to ours
    time_format: str = ""  # for strptime, where the time is not recognised
    keys: frozenset[str] = frozenset()  # plain, at the top of its source's records; empty if not known
    only: str = ""  # path=value, where two sources have the same keys


@dataclass(frozen=True, slots=True)
class Options:
    """What a file cannot say about itself."""

    timezone: tzinfo = UTC  # of times that name no zone
    date_order: str | None = None  # "dmy" or "mdy", for dates such as 03/04/2026
    home_networks: tuple[IPv4Network | IPv6Network, ...] = ()  # protected, besides the private ranges
    max_bytes: int | None = None  # of the whole input, once decompressed
    mappings: tuple[FieldMapping, ...] = ()
    given_zone: str = ""  # the name of `timezone`, if it came with the input and is not the saved one


Record = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Format:
    """One source of JSON objects."""

    name: str
    matches: Callable[[Record], bool]
    read: Callable[[Record, Options], Alert | None]  # None for a record that is no alert
    content: Callable[[Record], Record] = lambda record: record  # the record less transport fields


def new_alert(time: float, rule: str | None) -> Alert:
    """An alert whose position, format, original and fingerprint the caller of a reader fills in."""
    if not rule:
        raise BadRecord("the record names no rule or title")
    return Alert(0, "", time, rule, "", 0)
