"""A verdict that a worker finishes must end as one that its request recorded whole."""

import errno
import io
from contextlib import suppress

import orjson
import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from aisoc.errors import Refused
from kb.models import Statement
from tests.helpers.estate import request
from tests.helpers.intrusion import alert, triage
from tests.helpers.teaching import ATTACK, BENIGN, DRILL, HOUR, TOOL, happen, rule_of
from triage import workers
from triage.cases import membership
from triage.cases.outline import tell
from triage.casework import baseline, consequences, feedback, recording, regrouping, rows
from triage.casework.feedback import Opinion, judge_case, judge_episode, retract
from triage.intake.ingest import ingest
from triage.investigation import investigate
from triage.models import Case, Episode, Feedback, Investigation, Membership, Signature
from triage.models.incidents import Incident
from triage.models.recordings import Recording, RecordingPart

UNSURE, SIZE = Opinion("unsure"), 6


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(recording, "AT_ONCE", 2)
    monkeypatch.setattr(recording, "FIRST", 1)
    monkeypatch.setattr(recording, "SIZES", dict.fromkeys(recording.Kind, 2))
    monkeypatch.setattr(baseline, "AT_ONCE", 2)


def wide(tenant, activity=TOOL):
    triage(tenant, *(alert("Admin tool ran", f"app-{n}", n, **activity) for n in range(SIZE)))
    return membership.open_case(tenant, Episode.objects.all(), "They are one.")


def work():
    while workers.step("triage"):
        pass
    assert not Recording.objects.exists()


def state():
    given = ("episode", "investigation", "verdict", "reason", "author", "on_case", "deed", "outcomes")
    taught = ("overrules", "cleared_hold", "cleared_strong", "statement__value")
    return (
        [
            (*row[:-1], bool(row[-1]))
            for row in Feedback.objects.order_by("pk").values_list(*given, *taught, "retired_at")
        ],
        list(Episode.objects.order_by("pk").values_list("disposition", "strong", "case__status")),
        list(Case.objects.order_by("pk").values_list("status", "verdict", "resolved_by", "episode_count")),
        list(Signature.objects.order_by("pk").values_list("held_since")),
        list(Incident.objects.values_list("status")),
    )


@pytest.mark.parametrize(
    ("activity", "turns"),
    [
        (TOOL, [("analyst", BENIGN)]),
        (DRILL, [("lead", BENIGN)]),
        (DRILL, [("lead", BENIGN), ("lead", None)]),
        (TOOL, [("analyst", ATTACK), ("colleague", BENIGN)]),
        (TOOL, [("analyst", ATTACK), ("lead", BENIGN)]),
        (TOOL, [("analyst", BENIGN), ("analyst", ATTACK), ("analyst", None)]),
        (TOOL, [("analyst", UNSURE), ("colleague", BENIGN), ("colleague", UNSURE)]),
    ],
)
def test_it_ends_as_if_each_verdict_had_been_recorded_at_once(tenant, caller_as, activity, turns):
    wide(tenant, activity)
    repeat = happen(tenant, 5, activity, "app-0")
    case = membership.open_case(tenant, Episode.objects.exclude(pk=repeat.pk), "They are one.")
    assert repeat.disposition != "dismiss"
    membership.open_case(tenant, [repeat], "It is apart.")
    Membership.objects.update(by_analyst=True)
    people = {name: caller_as("lead" if name == "lead" else "analyst", name=name) for name, _ in turns}

    def play(at_once):
        told = []
        for name, opinion in turns:
            if opinion is None:
                work()
                told.append(retract(people[name], Feedback.objects.filter(author=name), at_once))
            else:
                recorded = judge_case(people[name], case, opinion, at_once=at_once)
                assert (len(recorded.rows), recorded.remaining) == ((1, SIZE - 1) if at_once else (SIZE, 0))
                told.append(recorded.notice)
            told.append(Case.objects.values_list("status", "verdict").get(pk=case.pk))
        work()
        return told, *state()

    with transaction.atomic():
        expected = play(None)
        transaction.set_rollback(True)
    for got, wanted in zip(play(2), expected, strict=True):
        assert got == wanted


def test_the_page_says_so_and_triage_waits_for_the_rows(tenant, client_as):
    case, lead = wide(tenant), client_as("lead")
    shown = " ".join(f"{pk}:{run}" for pk, run in tell(case).shown.items())
    lead.post(f"/cases/{case.pk}/feedback/", {"verdict": "benign", "shown": shown})
    page = lead.get(f"/cases/{case.pk}/").text
    assert "Resolved: benign" in page and "still being recorded on 5 episodes" in page
    ingest(tenant, [alert("Admin tool ran", "app-5", 30 * HOUR, **TOOL)], "a sensor, meanwhile")
    assert investigate.is_held_up(tenant)
    work()
    assert "being recorded" not in lead.get(f"/cases/{case.pk}/").text
    assert Feedback.objects.count() == SIZE and rule_of(Episode.objects.latest("pk")) == "cleared"


def test_what_joins_or_changes_unseen_is_never_cleared(tenant, operator):
    case = wide(tenant)
    shown = tell(case).shown
    joined = happen(tenant, 1, host="db-01", command_line="rollout --wipe")
    membership.move([joined], case, "It came later.")
    recorded = judge_case(operator, case, BENIGN, shown, at_once=2)
    assert list(recorded.opened.episodes.all()) == [joined]
    grown = Episode.objects.get(host__name="app-5")
    ingest(
        tenant, [alert("Admin tool ran", "app-5", 60, **TOOL | {"command_line": "rollout --drop"})], "later"
    )
    work()
    grown.refresh_from_db()
    assert grown.alert_count == 2 and grown.case.status == "open"
    assert not grown.feedback.get().deed and not joined.feedback.exists()
    assert Case.objects.get(pk=case.pk).episode_count == SIZE - 1


def test_a_part_that_fails_is_done_once_later_and_holds_up_nothing(tenant, operator, api_as, monkeypatch):
    case, api, write = wide(tenant), api_as("lead"), rows.write
    answer = api.post("/api/v1/feedback", {"case": case.pk, "verdict": "attack"}, format="json").json()
    assert (answer["status"], len(answer["feedback"]), answer["remaining"]) == ("resolved", 1, SIZE - 1)

    def dying(*arguments):
        write(*arguments)
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(rows, "write", dying)
        ingest(tenant, [alert("Shell", "web-01", HOUR, **DRILL)], "a sensor, meanwhile")
        workers.step("triage")
        assert Feedback.objects.count() == 1 and Episode.objects.latest("pk").disposition == "escalate"
        with pytest.raises(Refused, match="An earlier verdict could not be recorded"):
            judge_case(operator, case, UNSURE)
    call_command("triage", stdout=io.StringIO())
    assert sorted(Feedback.objects.values_list("episode", flat=True)) == sorted(tell(case).shown)
    assert not Recording.objects.exists()


def test_only_work_on_the_same_case_waits(tenant, operator):
    case = wide(tenant)
    apart = happen(tenant, 50, DRILL, "web-01", "Shell")
    judge_case(operator, case, UNSURE, at_once=2)
    judge_episode(operator, apart, ATTACK)
    assert len(recording.unwritten(tenant)) == SIZE - 1
    opened = regrouping.split(operator, case, Episode.objects.filter(host__name="app-5"))
    assert not recording.unwritten(tenant) and feedback.standing(opened.episodes.all()).count() == 1


def test_undo_takes_back_all_of_a_verdict_from_the_queue(tenant, client_as):
    case, lead = wide(tenant), client_as("lead")
    sight = lead.get(f"/cases/{case.pk}/").context["sight"]
    said = lead.post("/cases/act/", {"ids": case.pk, "verdict": "benign", "sight": sight}, follow=True).text
    assert "5 episodes still being recorded" in said
    lead.post("/cases/undo/")
    assert Case.objects.get(pk=case.pk).status == "open"
    work()
    assert Feedback.objects.count() == SIZE and not Feedback.objects.filter(retired_at=None).exists()


def test_the_command_finishes_what_it_began(tenant, capsys):
    call_command("feedback", "add", "attack", "--case", str(wide(tenant).pk))
    assert capsys.readouterr().out.count('"episode"') == SIZE and not Recording.objects.exists()


def clear_all(lead, tenant):
    form = {"group": [group.id for group in baseline.groups(tenant)], "up_to": baseline.mark(tenant)}
    return lead.post("/baseline/", form, follow=True).text


def test_large_groups_are_cleared_by_a_worker(tenant, client_as):
    case = wide(tenant)
    assert "still being recorded" in clear_all(client_as("lead"), tenant)
    assert not Feedback.objects.exists() and not baseline.groups(tenant)
    work()
    case.refresh_from_db()
    assert (case.verdict, Feedback.objects.count()) == ("benign", SIZE)


@pytest.mark.parametrize("rows_first", [False, True])
def test_a_group_clears_no_episode_that_has_changed_since(tenant, client_as, rows_first):
    case = wide(tenant)
    clear_all(client_as("lead"), tenant)
    while rows_first and recording._advance(tenant, recording.Kind.ROWS):
        pass
    raised = Episode.objects.get(host__name="app-5")
    raised.investigation = Investigation.objects.create(
        tenant=tenant, episode=raised, evidence_as_of=raised.end, knowledge_as_of=timezone.now()
    )
    raised.save()
    recording.finish(tenant)
    assert Case.objects.get(pk=case.pk).status == "open" and Feedback.objects.count() == SIZE - 1 + rows_first


def breaking(error):
    def broken(*_):
        raise error

    return broken


def shell_arrives(tenant):
    ingest(tenant, [alert("Shell", "web-01", HOUR, **DRILL)], "a sensor, meanwhile")
    return investigate.due(tenant).filter(host__name="web-01")


@pytest.mark.parametrize("end", [SystemExit(), OSError(errno.ENOSPC, "full")])
def test_a_part_that_never_ends_holds_up_triage_only_for_a_few_tries(tenant, operator, monkeypatch, end):
    case = wide(tenant)
    judge_case(operator, case, ATTACK, at_once=2)
    waiting = shell_arrives(tenant)
    with monkeypatch.context() as patch:
        patch.setattr(rows, "write", breaking(end))
        for _ in range(recording.MOST):
            with suppress(SystemExit):
                workers.step("triage")
            assert waiting.exists()
        workers.step("triage")
        assert not waiting.exists()
        with pytest.raises(Refused, match="cut short"):
            judge_case(operator, case, UNSURE)
        with pytest.raises(Refused, match="cut short"):
            recording.take_turn(tenant)
    Recording.objects.update(paused_at=timezone.now() - recording.PAUSE)
    work()
    assert Feedback.objects.count() == SIZE


@pytest.mark.parametrize("command", ["triage", "backfill"])
def test_a_command_warns_of_a_failing_part_and_goes_on(
    tenant, operator, monkeypatch, capsys, tmp_path, command
):
    judge_case(operator, wide(tenant), ATTACK, at_once=2)
    waiting = shell_arrives(tenant)
    monkeypatch.setattr(rows, "write", breaking(ValueError("broken")))
    (file := tmp_path / "alerts.jsonl").write_bytes(orjson.dumps(request(0, "203.0.113.9")))
    call_command(command, str(file))
    assert not waiting.exists() and "could not be recorded in full" in capsys.readouterr().err
    assert RecordingPart.objects.filter(kind=recording.Kind.PLAN).exists()  # it needs the rows


def test_a_failing_part_that_writes_no_rows_blocks_no_other_and_no_request(tenant, operator, monkeypatch):
    judge_case(operator, wide(tenant), BENIGN, at_once=2)
    monkeypatch.setitem(recording.ON_CASES, recording.Kind.CORRECT, breaking(ValueError("broken")))
    for _ in range(3):
        workers.step("triage")
    assert list(RecordingPart.objects.values_list("kind", flat=True)) == [recording.Kind.CORRECT]
    assert "broken" in Recording.objects.get().error
    assert baseline.clear(operator, [], baseline.mark(tenant), "known_admin_tool") == []
    assert feedback.retract_prior(operator, Feedback.objects.earliest("pk"))


def test_failing_verdicts_take_turns(tenant, monkeypatch):
    case, tried = wide(tenant), []

    def broken(given, _):
        tried.append(given.author)
        raise ValueError(given.author)

    monkeypatch.setitem(recording.ON_CASES, recording.Kind.REFRESH, broken)
    for author in "ab":
        given = Recording(tenant=tenant, author=author, known_at=timezone.now())
        recording.add(given, recording.Kind.REFRESH, [case.pk])
    for _ in range(4):
        workers.step("triage")
    assert tried == list("abab")


def test_triage_that_has_begun_still_waits_for_a_verdict(tenant, operator):
    judge_case(operator, wide(tenant), ATTACK, at_once=2)
    waiting = shell_arrives(tenant)
    assert investigate.take_turn(tenant) == investigate.investigate_all(tenant) == 0 and waiting.exists()
    investigate.investigate_all(tenant, record=recording.finish)
    assert not waiting.exists() and Feedback.objects.count() == SIZE


@pytest.mark.parametrize("first", [0, 1])
def test_a_statement_that_is_retired_meanwhile_stays_retired(tenant, operator, monkeypatch, first):
    monkeypatch.setattr(recording, "FIRST", first)
    judge_case(operator, wide(tenant), BENIGN, at_once=2)
    if not first:
        recording._advance(tenant)
    consequences.retire(operator, statement := Statement.objects.get())
    work()
    assert Statement.objects.get().retired_at and statement.sources.count() == SIZE
