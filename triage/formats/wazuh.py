"""Wazuh 4: alerts.json, archives.json and the indexer's documents."""

import re
from functools import lru_cache

from triage.formats import attack, loglines, suricata, windows
from triage.formats.records import Alert, Format, Options, Record, new_alert
from triage.formats.times import read_time
from triage.formats.values import (
    account,
    address,
    file_name,
    first,
    items,
    joined,
    mapping,
    note,
    severity_scale,
    text,
    without,
)

MANAGER = "000"
# What Filebeat and the indexer's pipeline add or remove, so that a pushed and a polled alert agree.
ADDED = frozenset(
    {"input", "GeoLocation", "@version", "ecs", "log", "host", "fileset", "service", "event", "tags", "type"}
    | {"timestamp", "@timestamp", "_id", "_index", "_score"}
)
FAILURES = frozenset(
    {"authentication_failed", "authentication_failures", "invalid_login", "access_denied", "firewall_drop"}
)
ESCAPED = re.compile(r'\\([\\"])')
AUDIT_ARGUMENT = re.compile(r"a\d{1,4}")


def matches(record: Record) -> bool:
    rule = record.get("rule")
    return type(rule) is dict and ("manager" in record or ("description" in rule and "level" in rule))


def read(record: Record, options: Options) -> Alert:
    rule = mapping(record.get("rule"))
    rule_id = text(rule.get("id"))
    title = text(rule.get("description")) or (rule_id and f"Wazuh rule {rule_id}")
    alert = new_alert(_time(record, options), title)
    alert.rule_id = rule_id
    alert.severity = _severity(text(rule.get("level")))
    if mitre := mapping(rule.get("mitre")):
        attack.tag(alert, mitre.get("id"), mitre.get("tactic"))
    _describe(alert, record, _groups(rule.get("groups")), options)
    return alert


def read_event(record: Record, options: Options) -> Alert:
    """A line of archives.json, which has a rule only if one fired."""
    alert = new_alert(_time(record, options), "Log record")
    _describe(alert, record, _groups(mapping(record.get("rule")).get("groups")), options)
    if system := mapping(mapping(mapping(record.get("data")).get("win")).get("system")):
        alert.rule_id = text(system.get("eventID"))
        alert.rule = windows.title(text(system.get("channel")), alert.rule_id, text(system.get("message")))
    else:
        source = first(record, "predecoder.program_name", "decoder.name", "location")
        alert.rule = first(record, "rule.description") or (f"{source} log record" if source else alert.rule)
        alert.rule_id = first(record, "rule.id")
    return alert


def _time(record: Record, options: Options) -> float:
    written = record.get("timestamp") or record.get("@timestamp") or record.get("Time") or record.get("time")
    return read_time(written or record.get("_time"), options)


@lru_cache(maxsize=64)
def _severity(level: str | None) -> str | None:
    return severity_scale(level, low=4, medium=7, high=10, critical=13)


def _groups(value: object) -> list[str]:
    if type(value) is str:  # a CSV export joins them
        return re.findall(r"\w+", value.lower())
    return [group.strip().lower() for group in items(value) if type(group) is str]


def _describe(alert: Alert, record: Record, groups: list[str], options: Options) -> None:
    agent, predecoder = mapping(record.get("agent")), mapping(record.get("predecoder"))
    data = mapping(record.get("data"))
    line = alert.message = text(record.get("full_log"))
    agent_id, agent_name = text(agent.get("id")), text(agent.get("name"))
    agent_id = agent_id and agent_id.zfill(3)  # a spreadsheet drops the zeros
    agent_ip = address(agent.get("ip"))
    host = text(predecoder.get("hostname")) or agent_name
    if agent_id == MANAGER:
        agent_ip = address(record.get("location"))  # the sender, for syslog over the network
        host = agent_ip if agent_ip and host == agent_name else host
        agent_id = agent_id if host == agent_name else None

    if _describe_network(alert, data, line, groups, options, agent_ip):
        if alert.host_ip != agent_ip and alert.host_ip:
            return
    else:
        alert.process = file_name(predecoder.get("program_name"))
        if data:
            _describe_data(alert, data)
        if line and "win" not in data:
            loglines.describe(alert, line, "web" in groups)
        if "syscheck" in record:
            _describe_file(alert, mapping(record["syscheck"]))
        if alert.succeeded is None and groups:
            if "authentication_success" in groups:
                alert.succeeded = True
            elif not FAILURES.isdisjoint(groups):
                alert.succeeded = False
        alert.actor = alert.user or alert.src_ip
    alert.host, alert.host_ip = host or agent_ip, agent_ip
    alert.host_id = agent_id and f"wazuh:{agent_id}"


def _describe_network(
    alert: Alert, data: Record, line: str | None, groups: list[str], options: Options, agent_ip: str | None
) -> bool:
    if "event_type" in data and suricata.is_eve(data):
        alert.message = None
        rule_id, severity = alert.rule_id, alert.severity
        suricata.describe_eve(alert, data, options, agent_ip)
        alert.rule_id, alert.severity = alert.rule_id or rule_id, alert.severity or severity
        return True
    # Only where Wazuh took the line for an IDS's: a request's URL can imitate one.
    if line and "ids" in groups and (title := suricata.title_in(line)):
        rule_id = alert.rule_id
        suricata.describe_line(alert, line, options, agent_ip)
        alert.rule_id = rule_id
        alert.copy_of = title
        return True
    return False


def _describe_data(alert: Alert, data: Record) -> None:
    alert.user = account(data.get("srcuser") or data.get("dstuser") or data.get("user"))
    alert.src_ip = address(data.get("srcip") or data.get("src_ip"))
    alert.dest_ip = address(data.get("dstip") or data.get("dest_ip"))
    alert.command_line = text(data.get("command"))
    alert.target = text(data.get("url") or data.get("file"))
    if "win" in data:
        win = mapping(data["win"])
        system = windows.lowered(mapping(win.get("system")))
        fields = {key.lower(): _unescaped(value) for key, value in mapping(win.get("eventdata")).items()}
        alert.message = None
        windows.describe(alert, text(system.get("eventid")), fields)
        alert.message = alert.message or text((text(system.get("message")) or "").strip('"'))
    elif "audit" in data:
        _describe_audit(alert, mapping(data["audit"]))
    elif "virustotal" in data:
        alert.target = first(data, "virustotal.source.file")
        note(alert, "file", alert.target)
        note(alert, "hash", first(data, "virustotal.source.sha1"), first(data, "virustotal.source.md5"))
    elif "aws" in data:
        alert.user = first(data, "aws.userIdentity.userName", "aws.userIdentity.arn")
        alert.src_ip = address(first(data, "aws.sourceIPAddress"))
    elif "office365" in data:
        alert.user = first(data, "office365.UserId")
        alert.src_ip = address(first(data, "office365.ClientIP"))
    elif "vulnerability" in data:
        alert.message = joined(alert.message, first(data, "vulnerability.title"))


def _unescaped(value: object) -> object:
    """The event channel's decoder escapes its text twice."""
    if type(value) is not str:
        return value
    if "\\\\" in value or '\\"' in value:
        # A path with a lone backslash was escaped only once, and a share's two must stay.
        value = value if "\\" in re.sub(r'\\[\\"rnt]', "", value) else ESCAPED.sub(r"\1", value)
    return value.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in value else value


def _describe_audit(alert: Alert, audit: Record) -> None:
    alert.process = file_name(audit.get("exe")) or text(audit.get("command"))
    alert.user = alert.user or account(audit.get("acct"))
    alert.target = first(audit, "file.name")
    alert.succeeded = {"yes": True, "no": False}.get(text(audit.get("success")) or "")
    execve = mapping(audit.get("execve"))
    keys = sorted(filter(AUDIT_ARGUMENT.fullmatch, execve), key=lambda key: int(key[1:]))
    alert.command_line = " ".join(str(execve[key]) for key in keys) or None


def _describe_file(alert: Alert, change: Record) -> None:
    alert.target = text(change.get("path"))
    alert.user = account(first(change, "audit.login_user.name", "audit.user.name"))
    alert.process = file_name(first(change, "audit.process.name"))
    alert.message = joined(alert.message, change.get("diff"))
    if alert.target and not alert.target.startswith("HKEY_"):
        note(alert, "file", alert.target)
        note(alert, "hash", change.get("sha256_after"), change.get("sha1_after"), change.get("md5_after"))


def content(record: Record) -> Record:
    kept = without(record, ADDED)
    if aws := mapping(mapping(record.get("data")).get("aws")):  # the pipeline copies these two
        kept = kept | {
            "data": mapping(record["data"]) | {"aws": without(aws, frozenset({"accountId", "region"}))}
        }
    return kept


FORMAT = Format("wazuh", matches, read, content)
EVENT = Format("wazuh", lambda record: "manager" in record and "agent" in record, read_event, content)
