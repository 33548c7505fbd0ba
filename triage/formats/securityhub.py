"""AWS Security Hub findings, in the AWS Security Finding Format."""

from triage.formats import attack, guardduty, keys
from triage.formats.records import Alert, Format, Options, Record, new_alert
from triage.formats.times import read_first_time
from triage.formats.values import (
    address,
    first,
    get,
    items,
    mapping,
    note,
    objects,
    severity_scale,
    severity_word,
    text,
    without,
)

TIMES = ("firstobservedat", "createdat", "updatedat")
USERS = (
    "details.awsiamaccesskey.principalname",
    "details.awsiamaccesskey.username",
    "details.awsiamuser.username",
)
CHANGING = frozenset({"workflow", "workflowstate", "recordstate", "note", "updatedat", "processedat"})
GUARDDUTY = "aws/guardduty/service/"
INDICATORS = {
    "IPV": "address",
    "DOM": "domain",
    "URL": "url",
    "HAS": "hash",
    "EMA": "mailbox",
    "PRO": "process",
}


def matches(record: Record) -> bool:
    names = keys.names(record)
    return "title" in names and ("productarn" in names or {"awsaccountid", "generatorid"} <= names)


def read(record: Record, options: Options) -> Alert:
    finding = keys.folded(record)
    alert = new_alert(read_first_time(finding, TIMES, options), first(finding, "title"))
    alert.severity = severity_word(first(finding, "severity.label", "severity")) or severity_scale(
        get(finding, "severity.normalized"), 1, 40, 70, 90
    )
    alert.rule_id = first(finding, "compliance.securitycontrolid", "generatorid")
    alert.message = first(finding, "description")
    _describe_resources(alert, objects(finding.get("resources")))
    alert.host = alert.host or first(finding, "awsaccountid")
    alert.src_ip = address(first(finding, "network.sourceipv4", "network.sourceipv6"))
    alert.dest_ip = address(first(finding, "network.destinationipv4", "network.destinationipv6"))
    alert.process = first(finding, "process.name")
    service = keys.nested(
        {
            key.removeprefix(GUARDDUTY).replace("/", ".").replace("_", ""): value
            for key, value in mapping(record.get("ProductFields")).items()
            if key.startswith(GUARDDUTY)
        }
    )
    types = [kind for kind in map(text, items(finding.get("types"))) if kind]
    kind = types[0].rpartition("/")[2] if types else None
    if service:
        alert.rule_id = kind or alert.rule_id  # the generator is the whole detector
    guardduty.describe_service(alert, keys.folded(service) or {"action": finding.get("action")}, kind)
    alert.actor = alert.actor or (alert.src_ip if not service and alert.src_ip != alert.host_ip else None)
    attack.tag(alert, [alert.techniques, types], [alert.tactics, [t for t in types if t.startswith("TTPs")]])
    for indicator in objects(finding.get("threatintelindicators")):
        if entity := INDICATORS.get((first(indicator, "type") or "")[:3]):
            note(alert, entity, indicator.get("value"))
    note(alert, "file", *(malware.get("path") for malware in objects(finding.get("malware"))))
    return alert


def _describe_resources(alert: Alert, resources: list[Record]) -> None:
    for resource in sorted(resources, key=lambda resource: resource.get("type") != "AwsEc2Instance"):
        name = first(resource, "id") or ""
        alert.user = alert.user or first(resource, *USERS)
        if resource.get("type") == "AwsEc2Instance" and alert.host is None and name:
            alert.host = name.rpartition("/")[2] or name
            alert.host_id = f"aws:{alert.host}"
            alert.host_ip = address(get(resource, "details.awsec2instance.ipv4addresses"))
        elif resource.get("type") != "AwsIamAccessKey":
            alert.host = alert.host or name.rpartition(":")[2] or None


FORMAT = Format("securityhub", matches, read, lambda record: without(keys.folded(record), CHANGING))
