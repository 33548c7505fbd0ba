"""Graph's first alert resource and Defender for Cloud's alerts, written from their documented fields."""

import pytest

from tests.triage.formats.records import SECONDS, WHEN, fields, one

LATER = "2026-03-10T11:40:00.1234567Z"
RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
GRAPH = {
    "id": "a1",
    "title": "Tool run",
    "category": "CredentialAccess",
    "severity": "medium",
    "status": "newAlert",
    "feedback": None,
    "closedDateTime": None,
    "tags": [],
    "createdDateTime": LATER,
    "eventDateTime": WHEN,
    "vendorInformation": {"provider": "ASC", "vendor": "Microsoft"},
    "hostStates": [{"fqdn": None, "netBiosName": "ws-01", "privateIpAddress": "10.0.0.5"}],
    "userStates": [{"accountName": "deploy", "userPrincipalName": "deploy@corp.example", "logonIp": None}],
}
CLOUD = {
    "alertDisplayName": "Tool run",
    "alertType": "VM_ToolRun",
    "systemAlertId": "a1",
    "severity": "Medium",
    "status": "Active",
    "intent": "Execution",
    "startTimeUtc": "2026-03-10T11:26:16.0000000Z",
    "timeGeneratedUtc": LATER,
    "processingEndTimeUtc": LATER,
    "compromisedEntity": "ws-01",
}
RAN = {"time": SECONDS, "rule": "Tool run", "severity": "medium", "host": "ws-01", "actor": "deploy"}
RAN |= {"process": "tool.exe", "command_line": "tool.exe -x"}


def listed(properties):
    """As the REST API lists it."""
    return {
        "value": [{"name": "a1", "type": "Microsoft.Security/Locations/alerts", "properties": properties}]
    }


def test_graph_names_the_host_the_user_the_process_and_the_peer():
    process = {"name": "tool.exe", "commandLine": "tool.exe -x", "parentProcessName": "cmd.exe"}
    connection = {"sourceAddress": "10.0.0.5", "destinationAddress": "192.0.2.9"}
    record = GRAPH | {
        "processes": [process | {"path": r"C:\Temp\tool.exe"}],
        "fileStates": [{"name": "a.dmp", "path": r"C:\Temp\a.dmp", "fileHash": {"hashValue": "AB" * 32}}],
        "networkConnections": [connection | {"destinationDomain": "Bad.example"}],
    }
    alert = one({"@odata.context": "x", "value": [record]})
    expected = RAN | {"format": "defender", "host_ip": "10.0.0.5", "dest_ip": "192.0.2.9"}
    assert fields(alert, expected) == expected
    assert alert.tactics == ["credential-access"]
    assert set(alert.entities) >= {
        ("process", "cmd.exe"),
        ("file", r"C:\Temp\tool.exe"),
        ("file", r"C:\Temp\a.dmp"),
        ("hash", "ab" * 32),
        ("domain", "bad.example"),
        ("user", "deploy@corp.example"),
    }


def test_graph_gives_what_was_written_to_the_registry():
    written = {"hive": "currentUser", "key": RUN_KEY, "valueName": "a", "valueData": "mshta http://192.0.2.9"}
    alert = one(GRAPH | {"registryKeyStates": [written]})
    assert (alert.target, alert.message) == (f"currentUser\\{RUN_KEY}", "mshta http://192.0.2.9")


def test_graph_s_process_and_file_may_have_only_a_name():
    alert = one(GRAPH | {"processes": [{"name": "tool.exe"}], "fileStates": [{"name": "a.dmp"}]})
    assert (alert.process, alert.command_line) == ("tool.exe", None)
    assert ("file", "a.dmp") in alert.entities


def test_closing_an_alert_in_its_own_tool_does_not_make_it_new():
    closed = {"status": "resolved", "feedback": "truePositive", "closedDateTime": LATER, "tags": ["seen"]}
    assert one(GRAPH | closed | {"incidentIds": ["7"]}).fingerprint == one(GRAPH).fingerprint
    dismissed = CLOUD | {"status": "Dismissed", "processingEndTimeUtc": "2026-03-11T08:00:00Z"}
    assert one(listed(dismissed)).fingerprint == one(listed(CLOUD)).fingerprint


def test_defender_for_cloud_from_the_api_and_without_its_wrapper():
    record = CLOUD | {
        "techniques": ["T1059"],
        "entities": [
            {"$id": "1", "type": "host", "hostName": "ws-01", "dnsDomain": ""},
            {"$id": "2", "type": "account", "name": "deploy", "host": {"$ref": "1"}},
            {"$id": "3", "type": "process", "processId": "0x10"},
            {"$id": "4", "type": "file", "directory": r"c:\temp", "name": "tool.exe"},
            {"$id": "5", "type": "process", "commandLine": "tool.exe -x", "imageFile": {"$ref": "4"}},
        ],
    }
    expected = RAN | {"format": "sentinel", "techniques": ["T1059"], "tactics": ["execution"]}
    for alert in one(listed(record)), one(record):
        assert fields(alert, expected) == expected
        assert ("file", r"c:\temp\tool.exe") in alert.entities
    assert one(listed(record)).fingerprint == one(record).fingerprint


def test_defender_for_cloud_may_give_the_command_only_as_a_property():
    given = {"user name": "ws-01\\deploy", "command line": "tool.exe -x", "resourceType": "Virtual Machine"}
    alert = one(listed(CLOUD | {"entities": [], "extendedProperties": given}))
    assert fields(alert, RAN) == RAN
    assert alert.message == "tool.exe -x"


@pytest.mark.parametrize(
    ("intent", "tactics"),
    [
        ("Probing", ["reconnaissance"]),
        ("PreAttack", ["reconnaissance"]),
        ("Exploitation", ["initial-access"]),
        ("Persistence, DefenseEvasion", ["persistence", "defense-evasion"]),
        ("Unknown", []),
    ],
)
def test_defender_for_cloud_s_intents(intent, tactics):
    assert one(listed(CLOUD | {"intent": intent})).tactics == tactics
