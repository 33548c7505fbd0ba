"""Records whose columns or keys have recognisable names."""

import re
from collections.abc import Iterable
from typing import Any

from triage.formats import attack, network
from triage.formats.records import Alert, Options, new_alert
from triage.formats.times import read_time
from triage.formats.values import (
    account,
    address,
    file_name,
    note,
    program,
    severity_scale,
    severity_word,
    text,
)

# Each field's names, best first, without case, spaces or punctuation.
NAMES = {
    "time": "timestamp time datetime eventtime alerttime timegenerated starttime detectedat detectiontime "
    "createdat created creationtime firstseen firstactivity date ts epoch",
    "rule": "rule rulename ruledescription ruletitle signature alertsignature alertname alerttitle title "
    "detection detectionname alert name eventname description",
    "rule_id": "ruleid signatureid sid",
    "severity": "severity alertseverity rulelevel level priority urgency",
    "host": "host hostname computer computername devicename device agentname endpoint asset machine",
    "host_ip": "hostip agentip deviceip ip ipaddress",
    "user": "user username account accountname userprincipalname srcuser",
    "src_ip": "srcip sourceip sourceaddress sourceipaddress clientip remoteip src source",
    "dest_ip": "destip dstip destinationip destinationaddress destinationipaddress dest dst destination",
    "process": "process processname image",
    "command_line": "commandline processcommandline cmdline command",
    "target": "target url filepath path",
    "message": "message fulllog log details description",
    "techniques": "techniques technique techniqueid mitretechnique mitretechniques mitreid mitre",
    "tactics": "tactics tactic mitretactic mitretactics",
    "hash": "sha256 filehash hash sha1 md5",
    "domain": "domain",
}
FIELDS = tuple(NAMES)
BASIC = frozenset({"time", "rule", "host", "host_ip"})


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"[\[(]?\butc\b[\])]?|_utc$", "", name.lower()))


def recognise(names: Iterable[str]) -> dict[str, str]:
    """Which of the names holds each field."""
    spelled = {plain(name): name for name in reversed(list(names))}
    found: dict[str, str] = {}
    for field, candidates in NAMES.items():
        if match := next((name for name in candidates.split() if name in spelled), None):
            found[field] = spelled.pop(match)
    return found


def build(fields: dict[str, Any], options: Options) -> Alert:
    """An alert from values that are named as in FIELDS."""
    field = fields.get
    alert = new_alert(read_time(field("time"), options), text(field("rule")))
    alert.rule_id = text(field("rule_id"))
    # A bare number is read on Wazuh's scale of 0 to 15, and a larger one as a percentage.
    score = severity_scale(field("severity"), 4, 7, 10, 13)
    if score == "critical" and severity_scale(field("severity"), 16, 16, 16, 16) == "critical":
        score = severity_scale(field("severity"), 0, 40, 70, 90)
    alert.severity = severity_word(field("severity")) or score
    alert.user = account(field("user"))
    alert.src_ip, alert.dest_ip = address(field("src_ip")), address(field("dest_ip"))
    alert.host_ip = address(field("host_ip"))
    alert.host = text(field("host")) or alert.host_ip
    if alert.host is None and alert.dest_ip:
        network.place(alert, options)
        alert.actor = alert.user or alert.actor
    else:
        alert.actor = alert.user or alert.src_ip
    alert.command_line = text(field("command_line"))
    alert.process = file_name(field("process")) or program(alert.command_line)
    alert.target, alert.message = text(field("target")), text(field("message"))
    attack.tag(alert, field("techniques"), field("tactics"))
    note(alert, "hash", field("hash"))
    note(alert, "domain", field("domain"))
    return alert
