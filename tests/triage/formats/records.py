"""One small record of each format, and what it must be read as."""

import json
from datetime import UTC, datetime
from io import BytesIO

from triage.formats import Alert, Options, read

WHEN = "2026-03-10T11:26:16Z"
SECONDS = datetime(2026, 3, 10, 11, 26, 16, tzinfo=UTC).timestamp()
FAST = "[1:2100498:7] Id check returned root [Priority: 2] {TCP} 10.0.0.5:80 -> 192.0.2.9:51000"


def lines(*records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def results(data, reader=read, **options):
    data = lines(data) if isinstance(data, dict) else data
    return list(reader(BytesIO(data.encode() if isinstance(data, str) else data), Options(**options)))


def one(data, reader=read, **options):
    (alert,) = results(data, reader, **options)
    assert isinstance(alert, Alert), alert
    return alert


def fields(alert, expected):
    return {name: getattr(alert, name) for name in expected}


def wazuh(line=None, program=None, groups=(), **more):
    record = {
        "timestamp": "2026-03-10T11:26:16.000+0000",
        "rule": {"id": "5712", "level": 10, "description": "sshd: brute force", "groups": list(groups)},
        "agent": {"id": "007", "name": "web-01", "ip": "10.0.0.5"},
        "manager": {"name": "manager"},
        "id": "1773141976.1",
    }
    if program:
        record["predecoder"] = {"program_name": program}
        line = f"Mar 10 11:26:16 web-01 {program}[12]: {line}"
    return record | ({"full_log": line} if line else {}) | more


def eve(src="192.0.2.9", dest="10.0.0.5", src_port=51000, dest_port=80, **more):
    return {
        "timestamp": "2026-03-10T12:26:16.000000+0100",
        "event_type": "alert",
        "flow_id": 1,
        "src_ip": src,
        "src_port": src_port,
        "dest_ip": dest,
        "dest_port": dest_port,
        "alert": {"signature": "Scanner seen", "signature_id": 2001, "severity": 1},
    } | more


WINLOGBEAT = {
    "@timestamp": WHEN,
    "host": {"name": "ws-01"},
    "process": {"executable": "C:\\Windows\\System32\\whoami.exe", "command_line": "whoami /all"},
    "winlog": {
        "channel": "Microsoft-Windows-Sysmon/Operational",
        "event_id": 1,
        "event_data": {"User": "CORP\\deploy"},
    },
}

# By the name of its entry in the catalogue: a record, and the fields that it gives.
SAMPLES = {
    "wazuh": (
        wazuh(
            "Failed password",
            "sshd",
            ["authentication_failed"],
            data={"srcip": "192.0.2.5", "dstuser": "root"},
        ),
        {
            "format": "wazuh",
            "rule": "sshd: brute force",
            "rule_id": "5712",
            "severity": "high",
            "host": "web-01",
        }
        | {
            "host_id": "wazuh:007",
            "user": "root",
            "src_ip": "192.0.2.5",
            "process": "sshd",
            "succeeded": False,
        },
    ),
    "suricata": (
        eve(http={"url": "/a?b=c", "status": 404, "hostname": "Shop.example.com"}),
        {
            "format": "suricata",
            "rule": "Scanner seen",
            "rule_id": "2001",
            "severity": "high",
            "host": "10.0.0.5",
        }
        | {"actor": "192.0.2.9", "target": "/a?b=c", "succeeded": False}
        | {"entities": [("domain", "shop.example.com")]},
    ),
    "suricata, shipped": (
        {"@timestamp": WHEN, "host": "10.0.0.1", "message": FAST},
        {"format": "suricata", "rule": "Id check returned root", "severity": "medium", "host": "10.0.0.5"}
        | {"actor": "192.0.2.9", "rule_id": "2100498"},
    ),
    "sigma": (
        {"event": WINLOGBEAT, "rule": {"name": "Whoami", "level": "low", "tags": ["attack.t1033"]}},
        {"format": "sigma", "rule": "Whoami", "severity": "low", "host": "ws-01", "user": "deploy"}
        | {
            "process": "whoami.exe",
            "command_line": "whoami /all",
            "techniques": ["T1033"],
            "tactics": ["discovery"],
        },
    ),
}
