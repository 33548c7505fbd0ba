"""OCSF findings, version 1.0 and later."""

from triage.formats import attack, network
from triage.formats.records import Alert, Format, Options, Record, new_alert
from triage.formats.times import read_first_time
from triage.formats.values import (
    account,
    address,
    first,
    get,
    joined,
    mapping,
    note,
    objects,
    program,
    severity_scale,
    severity_word,
    text,
    without,
)

TIMES = (
    "time_dt",
    "time",
    "finding_info.created_time_dt",
    "finding_info.created_time",
    "finding.created_time",
)
OBSERVABLES = {"1": "host", "2": "address", "4": "user", "5": "mailbox", "6": "url", "7": "file", "8": "hash"}
OBSERVABLES["9"] = "process"
CHANGING = frozenset({"status", "status_id", "comment"})


def matches(record: Record) -> bool:
    return (
        "class_uid" in record or "finding_info" in record or ("type_uid" in record and "metadata" in record)
    )


def read(record: Record, options: Options) -> Alert:
    finding = mapping(record.get("finding_info") or record.get("finding") or record.get("finding_info_list"))
    title = first(finding, "title", "analytic.name") or first(record, "message", "type_name", "class_name")
    alert = new_alert(read_first_time(record, TIMES, options), title)
    alert.rule_id = first(finding, "analytic.uid") or first(record, "analytic.uid", "metadata.event_code")
    level = None if text(record.get("severity_id")) in ("0", "99") else record.get("severity_id")
    alert.severity = severity_scale(level, 2, 3, 4, 5) or severity_word(record.get("severity"))
    attacks = objects(finding.get("attacks")) + objects(record.get("attacks"))
    techniques = [[item.get("technique"), item.get("sub_technique")] for item in attacks]
    attack.tag(alert, techniques, [item.get("tactic") or item.get("tactics") for item in attacks])
    for part in (record, *objects(record.get("evidences"))):
        _describe(alert, part)
    for observable in objects(record.get("observables")):
        if kind := OBSERVABLES.get(text(observable.get("type_id")) or ""):
            note(alert, kind, observable.get("value"))
    alert.message = joined(record.get("message"), record.get("status_detail"), finding.get("desc"))
    resource = mapping(record.get("resources") or record.get("resource"))
    alert.host = alert.host or first(resource, "hostname", "name", "uid") or alert.host_ip
    if alert.host is None and (alert.src_ip or alert.dest_ip):
        network.place(alert, options)
    alert.host = alert.host or first(record, "cloud.account.name", "cloud.account.uid")
    alert.actor = alert.user or (alert.src_ip if alert.src_ip != alert.host_ip else None)
    return alert


def _describe(alert: Alert, part: Record) -> None:
    process = mapping(part.get("process") or get(part, "actor.process"))
    user = account(first(part, "actor.user.name", "user.name") or first(process, "user.name"))
    source, destination = address(get(part, "src_endpoint.ip")), address(get(part, "dst_endpoint.ip"))
    url, domain = first(part, "url.url_string", "http_request.url.url_string"), first(part, "query.hostname")
    alert.host = alert.host or first(part, "device.hostname", "device.name")
    alert.host_ip = alert.host_ip or address(get(part, "device.ip"))
    alert.user = alert.user or user
    alert.src_ip, alert.dest_ip = alert.src_ip or source, alert.dest_ip or destination
    alert.command_line = alert.command_line or first(process, "cmd_line")
    alert.process = alert.process or first(process, "name", "file.name") or program(alert.command_line)
    alert.target = alert.target or url or domain or first(part, "file.path", "reg_key.path")
    note(alert, "user", user)
    note(alert, "address", source, destination)
    note(alert, "url", url)
    note(alert, "domain", domain)
    for file in (mapping(part.get("file")), mapping(process.get("file"))):
        note(alert, "file", first(file, "path", "name"))
        note(alert, "hash", *(digest.get("value") for digest in objects(file.get("hashes"))))


FORMAT = Format("ocsf", matches, read, lambda record: without(record, CHANGING))
