import pytest

from triage.ask.wanted import read_question


@pytest.mark.parametrize(
    ("question", "facts"),
    [
        ("Can you identify the user's SID in the dump alert?", "sid"),
        ("Give the account's Azure AD object ID.", "user_id"),
        ("What is the ID of the user who signed in?", "user_id"),
        ("What is the ID of the process that ran it?", "pid"),
        ("What is the ID of the cloud application involved?", "appid"),
        ("What is the host's AadDeviceId?", "device_id"),
        ("What was the sender's email address?", "sender"),
        ("Find the email sender's IP address.", "sender_address"),
        ("Can you find the email message's recipient?", "recipient"),
        ("Which email address received the lure?", "recipient"),
        ("Name the inbox rule's IP address.", "address"),
        ("Which service account was used?", "user"),
        ("Name the task scheduler process.", "process"),
        ("What is the name of the user whose files were read?", "user"),
        ("Name the host where it ran.", "host"),
        ("When the task was created, what process was running?", "process"),
        ("When was the task created?", "time"),
        ("Where did the shell connect to?", "destination_host"),
        ("Which process (PID and command line) ran it?", "pid command"),
        ("What is the display name of the account?", "displayname"),
    ],
)
def test_what_is_asked_for(question, facts):
    assert [part.facts[0] for part in read_question(question, {"displayname"}, ()).parts] == facts.split()


def test_after_within_a_title_is_no_order_of_events():
    question = "Which mailbox had mail pulled after arrival?"
    assert read_question(question, (), ["mail pulled after arrival"]).order == 0
    assert read_question(question, (), ["mail arrived"]).order == 1
