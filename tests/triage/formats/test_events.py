from tests.triage.formats.records import WHEN, WINLOGBEAT, eve, one, wazuh
from triage.formats import read_events


def test_a_scheduled_task_gives_its_name_and_its_command():
    content = "<Exec><Command>cmd.exe</Command>\n<Arguments>/c a &amp; b</Arguments></Exec>"
    record = {"EventID": 4698, "Channel": "Security", "TimeCreated": WHEN, "Hostname": "ws-01"}
    event = one(
        record | {"SubjectUserName": "deploy", "TaskName": "\\Sync", "TaskContent": content}, read_events
    )
    assert (event.rule, event.rule_id) == ("Security 4698: A scheduled task was created", "4698")
    assert (event.host, event.user, event.target, event.command_line) == (
        "ws-01",
        "deploy",
        "\\Sync",
        "cmd.exe /c a & b",
    )


def test_winlogbeat():
    event = one(WINLOGBEAT, read_events)
    assert (event.rule, event.process) == ("Sysmon 1: A process was created", "whoami.exe")


def test_wazuh_archives_need_no_rule():
    record = wazuh("session opened for user deploy", "sshd")
    del record["rule"]
    event = one(record, read_events)
    assert (event.rule, event.user) == ("sshd log record", "deploy")


def test_eve():
    event = one(eve(event_type="dns", alert=None, dns={"rrname": "example.com"}), read_events)
    assert (event.rule, event.target) == ("Suricata dns record", "example.com")
