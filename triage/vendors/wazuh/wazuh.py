"""Wazuh 4: alerts.json, archives.json and the indexer's documents."""

import re
from functools import lru_cache

from triage.fields import attack, facts
from triage.fields.records import Alert, Format, Options, Record, new_alert
from triage.fields.times import read_time
from triage.fields.values import (
    account,
    address,
    file_name,
    first,
    items,
    mapping,
    severity_scale,
    severity_word,
    text,
    without,
)
from triage.vendors.network import suricata
from triage.vendors.siem import sigma
from triage.vendors.wazuh import loglines, wazuh_hosts, wazuh_modules, wazuh_services
from triage.vendors.windows import windows

# What Filebeat and the indexer's pipeline add or remove, so that a pushed and a polled alert agree.
ADDED = frozenset(
    {"input", "GeoLocation", "@version", "ecs", "log", "host", "fileset", "service", "event", "tags", "type"}
    | {"timestamp", "@timestamp", "_id", "_index", "_score"}
)
FAILURES = frozenset(
    {"authentication_failed", "authentication_failures", "invalid_login", "access_denied", "firewall_drop"}
)
ESCAPED = re.compile(r'\\([\\"])')
LONE_BACKSLASH = re.compile(r'\\(?!["rnt])')
# By a group of the rule.
SENSORS = {
    **dict.fromkeys(("web", "accesslog", "apache", "nginx"), "web"),
    **dict.fromkeys(("firewall", "fortigate", "paloalto", "sonicwall", "pfsense", "cisco"), "firewall"),
    **dict.fromkeys(("sophos-fw", "cisco-asa", "cisco-ftd", "checkpoint-smart1", "junos"), "firewall"),
    **{name: name for name in ("syscheck", "rootcheck", "osquery", "windows")},
}


def matches(record: Record) -> bool:
    rule = record.get("rule")
    if type(rule) is not dict:
        return False
    # A Sigma rule has a description and a level too.
    return "manager" in record or ("description" in rule and "level" in rule and not sigma.matches(record))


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
    predecoder, data = mapping(record.get("predecoder")), mapping(record.get("data"))
    line = alert.message = text(record.get("full_log"))
    if "GeoLocation" in record:
        alert.country = first(record, "GeoLocation.country_code2", "GeoLocation.country_name")
    if not wazuh_services.MARKS.isdisjoint(data) and wazuh_services.describe(alert, data, options):
        return
    host, host_ip, host_id = wazuh_hosts.host_of(record, predecoder, data)
    if _describe_network(alert, data, line, groups, options, host_ip):
        if alert.host_ip != host_ip and alert.host_ip:
            return
    else:
        alert.process = file_name(predecoder.get("program_name"))
        _describe_log(alert, record, data, groups)
        alert.sensor = alert.sensor or _sensor(groups, bool(predecoder))
        alert.actor = alert.user or alert.src_ip
    alert.host, alert.host_ip, alert.host_id = host, host_ip, host_id


def _describe_log(alert: Alert, record: Record, data: Record, groups: list[str]) -> None:
    line = alert.message
    if data:
        _describe_data(alert, data)
    if "rootcheck" in groups:
        wazuh_modules.describe_rootcheck(alert, data)
    if alert.posture:
        return
    if line and "win" not in data:
        loglines.describe(alert, line, "web" in groups)
    if "syscheck" in record:
        wazuh_modules.describe_file(alert, mapping(record["syscheck"]))
    if alert.succeeded is None and groups:
        if "authentication_success" in groups:
            alert.succeeded = True
        elif not FAILURES.isdisjoint(groups):
            alert.succeeded = False


def _sensor(groups: list[str], syslog: bool) -> str | None:
    for group in groups:
        if group in SENSORS:
            return SENSORS[group]
    return "syslog" if syslog or "syslog" in groups else None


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
        alert.copy_of = alert.title = title
        return True
    return False


def _describe_data(alert: Alert, data: Record) -> None:
    alert.user = account(data.get("srcuser") or data.get("dstuser") or data.get("user"))
    alert.src_ip = address(data.get("srcip") or data.get("src_ip"))
    alert.dest_ip = address(data.get("dstip") or data.get("dest_ip"))
    alert.command_line = text(data.get("command"))
    alert.target = text(data.get("url") or data.get("file"))
    if "win" in data:
        _describe_windows(alert, mapping(data["win"]))
    elif not wazuh_modules.MODULES.keys().isdisjoint(data):
        name = next(name for name in wazuh_modules.MODULES if name in data)
        wazuh_modules.MODULES[name](alert, mapping(data[name]))
    elif "action" in data:
        _describe_appliance(alert, data)
    elif "dpkg_status" in data:
        alert.operation = text(data["dpkg_status"])
        facts.add_details(alert, facts.picked(data, Package="package", Version="version"))


def _describe_windows(alert: Alert, win: Record) -> None:
    system = windows.lowered(mapping(win.get("system")))
    # Some events, such as a cleared log, have their data under a name of their own.
    given = win.get("eventdata") or next((part for key, part in win.items() if key != "system"), None)
    fields = {key.lower(): _unescaped(value) for key, value in mapping(given).items()}
    alert.message = None
    windows.describe(alert, text(system.get("eventid")), fields, first(system, "channel", "providername"))
    alert.message = alert.message or text((text(system.get("message")) or "").strip('"'))


def _describe_appliance(alert: Alert, data: Record) -> None:
    """Firewalls and gateways, whose decoders share these names."""
    action = first(data, "action") or ""
    alert.operation = action if action.replace("-", "").replace("_", "").isalpha() else None
    alert.title = first(data, "attack", "virus", "threat_name", "signature_msg", "logdesc")
    if first(data, "attack", "threat_name"):
        alert.severity = severity_word(data.get("severity")) or alert.severity
    refused = facts.outcome(action) is False
    alert.succeeded = False if refused else facts.outcome(data.get("status"))
    country = first(data, "srccountry", "src_country_code")
    alert.country = alert.country if country in (None, "Reserved") else country
    facts.add_details(
        alert, facts.picked(data, Setting="cfgpath", Change="cfgattr", DestinationPort="dstport")
    )
    if alert.succeeded is False:
        facts.add_details(alert, facts.picked(data, Error="reason"))


def _unescaped(value: object) -> object:
    """The event channel's decoder escapes its text twice."""
    if type(value) is not str:
        return value
    if "\\\\" in value or '\\"' in value:
        # A path with a lone backslash was escaped only once, and a share's two must stay.
        if "\\" not in (rest := value.replace("\\\\", " ")):
            value = value.replace("\\\\", "\\")
        elif not LONE_BACKSLASH.search(rest):
            value = "".join(ESCAPED.split(value))
    return value.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") if "&" in value else value


def content(record: Record) -> Record:
    kept = without(record, ADDED)
    if aws := mapping(mapping(record.get("data")).get("aws")):  # the pipeline copies these two
        kept = kept | {
            "data": mapping(record["data"]) | {"aws": without(aws, frozenset({"accountId", "region"}))}
        }
    return kept


FORMAT = Format("wazuh", matches, read, content)
EVENT = Format("wazuh", lambda record: "manager" in record and "agent" in record, read_event, content)
