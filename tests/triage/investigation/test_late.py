import io
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from django.core.management import call_command
from django.utils import timezone

from tests.helpers.intrusion import NOON, alert, intrusion, triage
from tests.helpers.teaching import BENIGN, TOOL, happen
from tests.helpers.verdicts import HOUR, flood, habit, latest, minor
from triage import sample
from triage.cases import membership
from triage.casework import actions
from triage.casework.feedback import judge_episode
from triage.engine.words import DAY
from triage.intake.ingest import ingest
from triage.investigation import late, rewinding
from triage.investigation.investigate import due, investigate_all
from triage.models import Case, Episode, Investigation, Signature, StoredAlert
from triage.models.lateness import LateDay
from triage.models.notifications import Destination, Message
from triage.models.recordings import Recording
from triage.operations.audit import audit
from triage.store import history


def settle(tenant, *alerts):
    ingest(tenant, alerts, "older file")
    settled = late.settle_files(tenant)
    investigate_all(tenant)
    return settled


def an_hour_later(tenant):
    LateDay.objects.update(noted_at=time.time() - HOUR)
    late.settle_feeds(tenant)


def queue(tenant):
    """Each alert's disposition, and which alerts share a case."""
    rows = StoredAlert.objects.filter(tenant=tenant).order_by("time", "identity")
    cases = {}
    found = rows.values_list("identity", "episode__disposition", "episode__case")
    return [(pk, disposition, cases.setdefault(case, len(cases))) for pk, disposition, case in found]


@pytest.mark.parametrize("order", [(3, 2, 1, 0), (0, 1, 2, 3), (2, 0, 3, 1)], ids=str)
def test_the_sample_in_parts_ends_as_in_one_load(tenant, other_tenant, tmp_path, order):
    lines = sample.generate(datetime(2026, 3, 11, 15, tzinfo=UTC)).splitlines(keepends=True)
    cuts = [len(lines) * n // 4 for n in range(5)]
    parts = [lines[start:end] for start, end in pairwise(cuts)]
    for owner, part in [(other_tenant, lines), *((tenant, parts[at]) for at in order)]:
        (file := tmp_path / "part.jsonl").write_bytes(b"".join(part))
        call_command("triage", str(file), tenant=owner.name, stdout=(out := io.StringIO()))
    assert "will be judged again" in out.getvalue()
    assert queue(tenant) == queue(other_tenant)
    assert audit(tenant).faults == [] and not LateDay.objects.exists()


def test_a_later_file_leaves_alone_a_history_that_is_long_or_worked_on(tenant, operator):
    def later(day, alerts):
        return settle(tenant, *(minor("Job ran", "files-01", 24 * day + n) for n in range(alerts))).due

    triage(tenant, *habit("Job ran", "files-01"))
    assert (later(1, 4), later(2, 6)) == (0, 28)
    actions.comment(operator, Case.objects.get(), "Looking at this.")
    assert later(3, 20) == 0


def test_a_flood_that_the_history_explains_is_no_longer_held(tenant):
    triage(tenant, *flood("Request refused", "web-01"))
    first = latest(tenant, "Request refused").investigation
    assert first.disposition == "escalate" and Signature.objects.get().held_since
    older = [minor("Request refused", "web-01", -24 * day + n / HOUR) for day in (1, 2, 3) for n in range(90)]
    settle(tenant, *older)
    assert latest(tenant, "Request refused").disposition == "dismiss"
    assert Signature.objects.get().held_since is None
    assert Investigation.objects.get(pk=first.pk).disposition == "escalate"


def test_a_case_keeps_its_number_and_is_announced_once(tenant):
    Destination.objects.create(tenant=tenant, name="pager", kind="webhook", host="pager.example")
    case = intrusion(tenant)
    assert settle(tenant, *habit("Job ran", "files-01")).due == 2
    case.refresh_from_db()
    assert (case.status, case.disposition, case.episode_count) == ("open", "escalate", 2)
    assert case.stories.count() == 1
    assert list(Message.objects.values_list("event", "case")) == [("case.escalated", case.pk)]


@pytest.mark.parametrize("act", ["judge", "record", "comment", "acknowledge", "arrange"])
def test_what_an_analyst_had_a_hand_in_stays(tenant, operator, act):
    case, untouched = intrusion(tenant), intrusion(tenant, "web-02", 20 * HOUR)
    first = case.episodes.earliest("start")
    if act == "judge":
        judge_episode(operator, first, BENIGN)
    elif act == "record":  # a verdict whose rows are still to be written
        Recording.objects.create(tenant=tenant, case=case, verdict="benign", known_at=timezone.now())
    elif act == "comment":
        actions.comment(operator, case, "Asked the owner.")
    elif act == "acknowledge":
        Case.objects.filter(pk=case.pk).update(status="acknowledged")
    else:
        membership.open_case(tenant, [first], "Split off.").memberships.update(by_analyst=True)
    investigate_all(tenant)
    on_first = (
        Episode.objects.filter(host=first.host).order_by("pk").values_list("investigation", "story", "case")
    )
    before, other = list(on_first), latest(tenant, "Shell spawned", "web-02")
    settle(tenant, *habit("Job ran", "files-01"))
    assert list(on_first.all()) == before and untouched.episodes.exists()
    assert latest(tenant, "Shell spawned", "web-02").investigation_id != other.investigation_id


def test_a_rewind_lets_no_verdict_clear_a_command_that_was_never_shown(tenant, operator):
    episode = happen(tenant, 0)
    ingest(
        tenant, [alert("Admin tool ran", "app-01", 60, **TOOL | {"command_line": "rollout --drop"})], "later"
    )
    assert rewinding.rewind(tenant, NOON - DAY, NOON + DAY) == 1
    (row,) = judge_episode(operator, episode, BENIGN, {episode.pk: episode.investigation_id}).rows
    assert not row.deed


def test_a_rewind_that_is_cut_short_goes_on(tenant, monkeypatch):
    triage(tenant, *(minor("Job ran", "files-01", hours) for hours in (0, 30, 60)))
    ingest(tenant, habit("Job ran", "files-01"), "older file")
    batches = [rewinding._rewind]
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(rewinding, "_rewind", lambda *given: batches.pop()(*given))
        late.settle_files(tenant)
    assert due(tenant).filter(due_because="late").count() == 1
    assert late.settle_files(tenant).due == 2


def test_a_live_feed_is_not_judged_again_for_a_lagging_sensor_or_a_returning_laptop(tenant):
    triage(tenant, *(minor("Ping", f"pc-{n}", -24 * day) for n in range(8) for day in range(7)))
    triage(tenant, *(minor("Sign-in", f"pc-{n}", -5) for n in range(8)))
    triage(tenant, *(minor("Ping", "laptop", -24 * day - 1) for day in (4, 5, 6)))
    an_hour_later(tenant)
    assert not due(tenant).exists()

    triage(tenant, *(minor("Scan", f"pc-{n}", -24 * 6 - 2) for n in range(8)))
    late.settle_feeds(tenant)
    assert not due(tenant).exists()  # more may be coming
    an_hour_later(tenant)
    assert due(tenant).count() == Episode.objects.count()
    assert history.newest_due(tenant.pk, 25) == []


def test_a_few_late_alerts_wait_until_they_are_asked_for(tenant, monkeypatch):
    monkeypatch.setattr(late, "FOR_FILES", 10)
    triage(tenant, *habit("Job ran", "files-01"))
    settled = settle(tenant, minor("Job ran", "files-01", -100))
    assert (settled.due, settled.left) == (0, 1) and "--settle" in settled.sentence()
    call_command("triage", settle=True, stdout=(out := io.StringIO()))
    assert "25 episodes, judged without" in out.getvalue()


def test_an_alert_from_years_back_has_nothing_judged_again(tenant):
    triage(tenant, *habit("Job ran", "files-01"))
    assert settle(tenant, alert("Boot", "printer", -900 * DAY)) == late.Settled()


def test_an_episode_cut_at_a_files_edge_is_made_whole(tenant):
    alerts = [alert("Request refused", "web-01", 400 * n) for n in range(10)]
    triage(tenant, *alerts[6:])
    settle(tenant, *alerts[:6])
    assert list(Episode.objects.values_list("start", "alert_count")) == [(NOON, 10)]


def test_an_address_in_an_older_file_is_its_nearest_holders(tenant):
    ingest(tenant, [alert("Logon", "new-holder", 9 * DAY, host_ip="10.0.0.7")], "newer file")
    older = [alert("Beacon", None, host_ip="10.0.0.7"), alert("Logon", "old-holder", 60, host_ip="10.0.0.7")]
    ingest(tenant, older, "older file")
    assert latest(tenant, "Beacon").host.name == "old-holder"
