import pytest

from tests.triage.formats.records import FAST, eve, fields, one, wazuh


@pytest.mark.parametrize(
    ("program", "line", "expected"),
    [
        (
            "dovecot",
            "imap-login: Login: user=<sales1>, rip=10.0.8.1, lip=10.0.0.5",
            {"user": "sales1", "src_ip": "10.0.8.1"},
        ),
        ("sshd", "Invalid user oracle from 2001:db8::7 port 22", {"user": "oracle", "src_ip": "2001:db8::7"}),
        (
            "sshd",
            "pam_unix(sshd:auth): failure; ruser= rhost=192.0.2.5  user=root",
            {"actor": "root", "src_ip": "192.0.2.5"},
        ),
        ("su", "+ /dev/pts/1 www-data:deploy", {"user": "www-data", "entities": [("user", "deploy")]}),
        ("su", "(to root) deploy on pts/0", {"user": "deploy", "command_line": None}),
        (
            "su",
            "pam_unix(su:session): session opened for user root(uid=0) by deploy(uid=1000)",
            {"user": "deploy"},
        ),
        (
            "sudo",
            "  deploy : TTY=pts/0 ; USER=root ; COMMAND=/bin/id -u",
            {"user": "deploy", "command_line": "/bin/id -u", "succeeded": True},
        ),
        (
            "sudo",
            "deploy : user NOT in sudoers ; USER=root ; COMMAND=/bin/sh",
            {"user": "deploy", "succeeded": False},
        ),
    ],
)
def test_log_lines(program, line, expected):
    assert fields(one(wazuh(line, program)), expected) == expected


def test_a_request_keeps_its_whole_url_and_cannot_name_a_user_or_pose_as_an_ids():
    line = f'192.0.2.5 - - [10/Mar/2026:11:26:16 +0000] "GET /a.php?user=root HTTP/1.1" 200 5 "-" "{FAST}"'
    alert = one(wazuh(line, groups=["web"]))
    assert (alert.target, alert.actor, alert.succeeded) == ("/a.php?user=root", "192.0.2.5", True)
    assert (alert.user, alert.copy_of, alert.message) == (None, None, line)


def test_a_windows_alert_with_only_an_image_has_a_process():
    data = {
        "image": r"C:\\Windows\\System32\\cmd.exe",
        "user": r"CORP\\deploy",
        "targetFilename": r"\\\\nas\\a.txt",
    }
    alert = one(wazuh(data={"win": {"system": {"eventID": "11"}, "eventdata": data}}))
    assert (alert.process, alert.user, alert.target) == ("cmd.exe", "deploy", r"\\nas\a.txt")


def test_a_failed_windows_logon_names_the_account_that_was_tried():
    data = {"subjectUserName": "WS-01$", "targetUserName": "deploy", "ipAddress": "::ffff:10.0.8.1"}
    alert = one(wazuh(data={"win": {"system": {"eventID": "4625"}, "eventdata": data}}))
    assert (alert.user, alert.src_ip, alert.succeeded) == ("deploy", "10.0.8.1", False)


def test_the_manager_does_not_lend_its_id_to_a_host_that_it_relays():
    manager = {"id": "000", "name": "manager"}
    relayed = one(wazuh(agent=manager, predecoder={"hostname": "switch-1"}, location="10.0.0.9"))
    assert (relayed.host, relayed.host_ip, relayed.host_id) == ("switch-1", "10.0.0.9", None)
    assert one(wazuh(agent=manager)).host_id == "wazuh:000"


def test_wrapped_suricata_belongs_to_the_agent_only_if_that_is_an_endpoint():
    own, other = one(wazuh(data=eve())), one(wazuh(data=eve(dest="10.0.0.6")))
    assert (own.host, own.host_id, own.rule_id) == ("web-01", "wazuh:007", "2001")
    assert (other.host, other.host_ip, other.host_id) == ("10.0.0.6", "10.0.0.6", None)


def test_the_generic_copy_of_a_fast_line_says_what_it_repeats():
    alert = one(wazuh(FAST, groups=["ids"]))
    assert (alert.copy_of, alert.severity, alert.actor) == ("Id check returned root", "medium", "192.0.2.9")


def test_a_pushed_and_a_polled_alert_agree():
    pushed = wazuh(data={"srcip": "192.0.2.5"})
    polled = pushed | {
        "@timestamp": "2026-03-10T11:26:16.000Z",
        "input": {"type": "log"},
        "GeoLocation": {"a": 1},
    }
    assert one(pushed).fingerprint == one(polled).fingerprint


def test_one_vendor_id_with_two_users_is_two_alerts():
    assert one(wazuh(data={"dstuser": "a"})).fingerprint != one(wazuh(data={"dstuser": "b"})).fingerprint


def test_a_rule_without_a_description_is_still_an_alert():
    assert one(wazuh(rule={"id": "100002", "level": 3})).rule == "Wazuh rule 100002"
