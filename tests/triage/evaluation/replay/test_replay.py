import json
from datetime import UTC, datetime

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from kb.markup import render
from tests.helpers import labelled
from tests.helpers.intrusion import NOON, intrusion, routine
from tests.helpers.skills import judge, unexplained
from triage.evaluation.replay import export, report, runs
from triage.evaluation.replay.split import CannotReplay, parse_split
from triage.models import Episode, Feedback


def everything():
    return {model: list(model._base_manager.order_by("pk").values()) for model in apps.get_models()}


def test_a_file_against_its_labels(tenant, tmp_path, capsys):
    alerts, labels = labelled.write(tmp_path)
    call_command("replay", str(alerts), "--labels", str(labels), "--json")
    found = json.loads(capsys.readouterr().out)
    assert next(iter(found)) == "missed_attacks"
    assert (found["missed_attacks"], found["attacks"], found["too_few_attacks"]) == (1, 2, True)
    assert (found["missed"][0]["record"], found["by_alert"]["missed_steps"]) == (9, ["staging"])
    assert found["rates"]["miss_rate"] == {"value": 0.5, "low": 0.0945, "high": 0.9055, "hits": 1, "of": 2}
    assert (found["method"]["history_episodes"], found["method"]["graded_episodes"]) == (5, 6)
    assert not Episode.objects.exists()


def test_markdown_leads_with_missed_attacks_and_keeps_alert_text_inert(tenant, tmp_path, capsys):
    alerts, labels = labelled.write(tmp_path, "Job | ![x](https://example.com/x) <b>ran</b>")
    call_command("replay", str(alerts), "--labels", str(labels))
    text = capsys.readouterr().out
    assert text.startswith("# Replay\n\n## Missed attacks\n\n**1 of 2 attack episodes missed (95% interval")
    assert "too few attacks to conclude" in text
    assert "_" not in text
    sources = text.partition("| Knowledge |")[2].split("\n\n")[0].splitlines()[2:]
    assert {line.split(" | ")[0][2:] for line in sources} == set(export.SOURCES.values())
    assert "<td>Job | ![x](https://example.com/x) &lt;b&gt;ran&lt;/b&gt;</td>" in render(text)


def test_decisions_are_the_answers_and_nothing_live_changes(tenant, other_tenant, monkeypatch):
    routine(tenant)
    missed = Episode.objects.latest("end")
    judge(missed, "benign")
    Feedback.objects.update(author="analyst2")
    judge(missed, "attack")
    for episode in (*intrusion(tenant).episodes.all(), *intrusion(other_tenant).episodes.all()):
        judge(episode, "attack")
    judge(unexplained(tenant, seconds=90_000), "unsure")
    monkeypatch.setattr(report, "ENOUGH_ATTACKS", 3)
    before, seen = everything(), []
    found = runs.of_decisions(tenant, 0.0, progress=lambda *counts: seen.append(counts))
    assert everything() == before
    assert [row["episode"] for row in found["missed"]] == [str(missed.pk)]
    assert found["dispositions"]["attack"] == {"escalate": 2, "review": 0, "dismiss": 1}
    assert (found["too_few_attacks"], found["warnings"], found["method"]["ungraded_episodes"]) == (
        False,
        [],
        1,
    )
    assert seen[-1] == (11, 11)


def test_an_answer_given_before_the_split_is_not_graded(tenant):
    judge(unexplained(tenant), "attack")
    Feedback.objects.update(known_at=datetime.fromtimestamp(NOON - 1, UTC))
    with pytest.raises(CannotReplay, match="Choose an earlier split"):
        runs.of_decisions(tenant)


def test_an_unreadable_attack_is_not_passed_over(tenant, tmp_path, capsys):
    alerts, labels = labelled.write(tmp_path)
    alerts.write_text(alerts.read_text() + "never,Shell spawned,web-02,id\n")
    labels.write_text(labels.read_text() + "12,,attack,pivot\n")
    with pytest.raises(CommandError, match="1 record could not be read"):
        call_command("replay", str(alerts), "--labels", str(labels))
    text = capsys.readouterr().out
    assert "1 record labelled attack gave no alert" in text
    assert "missed whole: pivot and staging" in text


@pytest.mark.parametrize(
    ("rows", "options", "status", "cause"),
    [
        ("1,5,attack", [], 1, "another file's"),
        ("99,,attack", [], 1, "No label names a record"),
        ("1,,maybe", [], 1, "row 1"),
        ("1,,attack", ["--split", "2031-01-01"], 1, "earlier split"),
        ("1,,attack", ["--split", "03/04/2026"], 2, "neither a share"),
    ],
)
def test_what_cannot_be_replayed_says_why(tenant, tmp_path, rows, options, status, cause):
    alerts, labels = labelled.write(tmp_path)
    labels.write_text(f"record,time,label\n{rows}\n")
    with pytest.raises(CommandError, match=cause) as caught:
        call_command("replay", str(alerts), "--labels", str(labels), *options)
    assert caught.value.returncode == status


def test_with_no_decisions_there_is_nothing_to_compare(tenant):
    with pytest.raises(CommandError, match="No analyst has judged"):
        call_command("replay")


def test_splits():
    assert [parse_split(text) for text in ("", "70%", "0.25", "0")] == [0.5, 0.7, 0.25, 0]
    for text in ("2026-03-10 12:00", "2026-03-10 12:00 UTC", "2026-03-10T14:00+02:00"):
        assert parse_split(text).timestamp() == NOON
    for text in ("100%", "70", "1.5", "-1", "nan", "0001-01-01"):
        with pytest.raises(ValueError, match="neither"):
            parse_split(text)
