"""Microsoft Sentinel's SecurityAlert rows, and Defender for Cloud's alerts, which are alike."""

import re
from dataclasses import replace
from datetime import UTC
from typing import Any

from triage.formats import attack, keys
from triage.formats.decoding import embedded
from triage.formats.records import Alert, Format, Options, Record, new_alert
from triage.formats.times import read_first_time
from triage.formats.values import (
    account,
    address,
    first,
    items,
    joined,
    mapping,
    note,
    objects,
    path_of,
    program,
    severity_word,
    text,
    without,
)

TITLES = ("alertname", "alertdisplayname", "displayname")
TIMES = ("starttime", "starttimeutc", "timegenerated", "timegeneratedutc", "endtime")
MARKS = frozenset({"alertseverity", "systemalertid", "entities", "compromisedentity"})
# As the portal writes times in American English, where the month comes first.
PORTAL_TIME = re.compile(r"[1-9]\d?/[1-9]\d?/\d{4}, \d{1,2}:\d\d:\d\d(?:\.\d+)?\s[AP]M")
CHANGING = frozenset({"status", "processingendtime", "processingendtimeutc", "resourceid"})
INTENTS = {"probing": "reconnaissance", "exploitation": "initial-access"}  # those that ATT&CK names otherwise


def matches(record: Record) -> bool:
    names = keys.names(mapping(record.get("properties")) or record)
    return not (names.isdisjoint(TITLES) or names.isdisjoint(MARKS) or names.isdisjoint(TIMES))


def entities(record: Record) -> list[Record]:
    """Each entity of a row as Sentinel wrote it, those inside others too. `$ref` names another's `$id`."""
    row = mapping(record.get("properties")) or record
    value = next((value for key, value in row.items() if keys.plain(key) == "entities"), None)
    found: list[Record] = []
    _collect(embedded(value) if type(value) is str else value, found)
    return found


def _collect(value: Any, found: list[Record]) -> None:
    for entity in objects(value):
        if "Type" in entity or "type" in entity:
            found.append(entity)
        for inner in entity.values():
            _collect(inner, found)


def read(record: Record, options: Options) -> Alert:
    row = _row(record)
    alert = new_alert(_time(record, row, options), first(row, *TITLES))
    alert.severity = severity_word(first(row, "alertseverity", "severity"))
    intent = (joined(*items(row.get("intent"))) or "").lower()
    tactics = row.get("tactics") or [intent, *(name for word, name in INTENTS.items() if word in intent)]
    attack.tag(alert, [row.get("techniques"), row.get("subtechniques")], tactics)
    found = [{keys.plain(key): value for key, value in entity.items()} for entity in entities(record)]
    by_id = {text(entity.get("id")): entity for entity in found}
    # What the product blamed comes first, and so fills the alert's own fields.
    found.sort(key=lambda entity: entity.get("lastverdict") not in ("Suspicious", "Malicious"))
    if "alertdisplayname" in row:
        found += _implied(keys.folded(mapping(row.get("extendedproperties"))))
    compromised = first(row, "compromisedentity")
    texts = [_describe(alert, entity, by_id, compromised) for entity in found]
    if compromised and "@" in compromised:
        alert.user = alert.user or compromised.partition("@")[0]
        note(alert, "user", compromised)
    elif alert.host is None and compromised and compromised != alert.user and " " not in compromised:
        alert.host = compromised
    alert.message = joined(row.get("description"), *texts)
    alert.actor = alert.user or alert.src_ip
    return alert


def _implied(properties: Record) -> list[Record]:
    """Defender for Cloud may name these in its extended properties, with no entity."""
    return [
        {"type": "account", "name": properties.get("username")},
        {"type": "process", "commandline": first(properties, "commandline", "suspiciouscommandline")},
    ]


def _time(record: Record, row: Record, options: Options) -> float:
    if any("[UTC]" in key for key in record):
        options = replace(options, timezone=UTC)
    if options.date_order is None and PORTAL_TIME.fullmatch(first(row, *TIMES) or ""):
        options = replace(options, date_order="mdy")
    return read_first_time(row, TIMES, options)


def _describe(alert: Alert, entity: Record, by_id: dict[Any, Record], compromised: str | None) -> str | None:
    """Add one entity to the alert. Returns any text of it that an attacker wrote."""
    kind = keys.plain(text(entity["type"]) or "")
    if kind == "host":
        name = first(entity, "fqdn") or ".".join(
            filter(None, (first(entity, "hostname"), first(entity, "dnsdomain")))
        )
        name = name or first(entity, "netbiosname") or ""
        note(alert, "host", name)
        if name and (alert.host is None or name.lower() == (compromised or "").lower()):
            last = _resolved(entity.get("lastipaddress"), by_id)
            alert.host, alert.host_ip = name, address(last.get("address") or entity.get("lastipaddress"))
            alert.host_id = (device := first(entity, "mdatpdeviceid")) and f"defender:{device}"
    elif kind == "account":
        name, suffix = account(first(entity, "name", "accountname")) or "", first(entity, "upnsuffix")
        principal = first(entity, "userprincipalname") or (name and suffix and f"{name}@{suffix}")
        alert.user = alert.user or name or principal or None
        note(alert, "user", name, principal)
    elif kind == "ip":
        note(alert, "address", entity.get("address"))
        alert.src_ip = alert.src_ip or address(entity.get("address"))
    elif kind == "process":
        command = first(entity, "commandline")
        name = first(_resolved(entity.get("imagefile"), by_id), "name") or program(command) or ""
        note(alert, "process", name)
        if alert.command_line is None:
            alert.command_line, alert.process = command, name or alert.process
        return command
    elif kind == "file":
        note(alert, "file", path_of(entity.get("directory"), entity.get("name")))
    elif kind == "filehash":
        note(alert, "hash", entity.get("value"))
    elif kind == "url":
        note(alert, "url", entity.get("url"))
        alert.target = alert.target or first(entity, "url")
    elif kind in ("dns", "dnsresolution"):
        note(alert, "domain", entity.get("domainname"))
    elif kind == "mailbox":
        note(alert, "mailbox", first(entity, "mailboxprimaryaddress", "upn"))
    elif kind == "mailmessage":
        note(alert, "mailbox", entity.get("recipient"), first(entity, "sender", "p2sender", "p1sender"))
        note(alert, "address", entity.get("senderip"))
        note(alert, "url", *items(entity.get("urls")))
        return first(entity, "subject")
    elif kind == "registrykey":
        alert.target = alert.target or path_of(entity.get("hive"), entity.get("key"))
    return None


def _resolved(value: Any, by_id: dict[Any, Record]) -> Record:
    inner = {keys.plain(key): item for key, item in mapping(value).items()}
    return by_id.get(text(inner["ref"]), {}) if "ref" in inner else inner


def _row(record: Record) -> Record:
    return {keys.plain(key): value for key, value in (mapping(record.get("properties")) or record).items()}


def _content(record: Record) -> Record:
    """Less its times, which the portal and a query spell differently; the caller adds the one it read."""
    return without(_row(record), CHANGING.union(TIMES))


FORMAT = Format("sentinel", matches, read, _content)
