"""Episodes that other processes examine ahead get the very ledgers that one process would write."""

from datetime import UTC, datetime, timedelta
from io import BytesIO
from multiprocessing import Pipe
from threading import Timer

import pytest
from django.db import transaction
from django.utils import timezone

from aisoc.tenancy.access import Caller
from tests.helpers.intrusion import NOON, triage
from tests.helpers.laptops import USERS, settle, shell, sign_in
from tests.helpers.processes import wait_for
from tests.helpers.teaching import BENIGN, rule_of
from tests.helpers.verdicts import habit, judged, minor
from triage import formats, sample
from triage.casework.feedback import judge_episode
from triage.debates import switches
from triage.due import Cause, make_due
from triage.evidence.subject import due_subjects
from triage.intake.ingest import ingest
from triage.investigation import examinations, investigate
from triage.investigation.ahead import forked, sharing, shelf
from triage.investigation.examiner import Examiner
from triage.investigation.investigator import Investigator
from triage.models import Episode, Investigation
from triage.models.estate import Asset, ChangeWindow
from triage.models.jobs import Examined
from triage.operations.audit import audit
from triage.store import history, ledgers


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(investigate, "BATCH", 40)
    for name, value in {"NEAREST": 80, "FURTHEST": 300, "FEWEST": 1, "PARCEL": 7}.items():
        monkeypatch.setattr(sharing, name, value)


@pytest.fixture
def probed(monkeypatch):
    """The episodes that were examined in this process, in order."""
    found, probe = [], Examiner._open

    def watched(self, subject, *rest):
        found.append(subject.id)
        return probe(self, subject, *rest)

    monkeypatch.setattr(Examiner, "_open", watched)
    return found


def office(tenant):
    ingest(tenant, formats.read_all(BytesIO(sample.generate(datetime(2026, 3, 10, tzinfo=UTC)))), "sample")


def examined(tenant):
    parcels = sharing.examine(tenant, history.first_due(tenant.pk, 1000))
    return {pk: data for _, parcel in parcels for pk, data in examinations.unpack(parcel).items()}


def texts(tenant, ready=None):
    subjects = due_subjects(tenant.pk, history.first_due(tenant.pk, 1000))
    pairs = Investigator(tenant, timezone.now()).batch(subjects, ready=ready).pairs
    return {s.id: [entry.body for entry in finding.ledger] for s, finding in pairs}


def reasoning(tenant):
    """Each episode's verdict and its ledger's words, which name no id."""
    episodes = list(Episode.objects.filter(tenant=tenant).order_by("pk"))
    stored = ledgers.load_many(tenant.pk, [e.investigation_id for e in episodes])
    cases = {None: 0}
    return [
        (
            e.disposition,
            e.p_attack,
            cases.setdefault(e.case_id, len(cases)),
            [x.text for x in stored[e.investigation_id]],
        )
        for e in episodes
    ]


def test_an_office_is_judged_alike_by_one_worker_and_by_several(tenant, small, probed):
    office(tenant)
    with transaction.atomic():
        investigate.investigate_all(tenant)
        alone = reasoning(tenant)
        transaction.set_rollback(True)

    by_itself = 0
    while investigate.due(tenant).exists():
        while shelf.stock(tenant):
            pass
        probed.clear()
        investigate._attempt(tenant, history.first_due(tenant.pk, 40), lambda ids: shelf.take(tenant, ids))
        by_itself += len(probed)

    assert reasoning(tenant) == alone
    assert {disposition for disposition, *_ in alone} == {"dismiss", "review", "escalate"}
    assert by_itself < Investigation.objects.count() / 2
    assert audit(tenant).faults == []


def pause(tenant):
    switches.switch(Caller.operator(tenant), switches.PAUSE, True)


CHANGES = {
    "closing is paused": pause,
    "it grows": lambda tenant: ingest(tenant, [minor("Job ran", "a", 0.01)], "test"),
    "the rest of a flood arrives": lambda tenant: ingest(
        tenant, [minor("Job ran", "a", 0.5, user=f"user-{n}") for n in range(310)], "test"
    ),
    "older alerts arrive": lambda tenant: ingest(tenant, [minor("Job ran", "b", -30)], "test"),
    "its host is listed": lambda tenant: Asset.objects.create(
        tenant=tenant, key="a", name="a", roles=["backup"]
    ),
    "a change is planned": lambda tenant: ChangeWindow.objects.create(tenant=tenant, start=0, end=2 * NOON),
    "its host is attacked just before": lambda tenant: ingest(tenant, [shell("a", -0.5)], "test"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_an_examination_is_made_again_when(tenant, probed, change):
    judged(tenant, *habit("Job ran", "a"))
    ingest(tenant, [minor("Job ran", "a"), minor("Other", "c", 5)], "test")
    episode = investigate.due(tenant).get(host__name="a").pk
    ready = examined(tenant)
    probed.clear()
    before = texts(tenant, ready)
    assert probed == [] and before == texts(tenant)

    change(tenant)
    after = texts(tenant)
    assert texts(tenant, ready) == after
    assert after[episode] != before[episode]


def test_a_live_feeds_other_alerts_void_no_examination(tenant, probed):
    judged(tenant, *habit("Job ran", "a"))
    ingest(tenant, [minor("Job ran", "a"), minor("Other", "c", 5)], "test")
    ready = examined(tenant)
    ingest(tenant, [minor("Other", "d", 6)], "test")
    probed.clear()
    texts(tenant, ready)
    assert probed and Episode.objects.filter(host__name="a").latest("start").pk not in probed


def test_an_examination_is_made_again_when_an_episode_from_its_address_is_cleared(tenant, operator):
    settle(tenant)
    spray = [sign_in(user, n / 10, False, src_ip="203.0.113.9") for n, user in enumerate(USERS[:5])]
    triage(tenant, *spray[:4])
    ingest(tenant, spray[4:], "test")
    episode, ready = investigate.due(tenant).get().pk, examined(tenant)
    assert "against 5 accounts" in str(texts(tenant, ready)[episode])

    first = Episode.objects.filter(actor="203.0.113.9").earliest("start")
    judge_episode(operator, first, BENIGN)
    make_due(Episode.objects.filter(pk=first.pk), Cause.CLEARED)
    investigate._attempt(tenant, [first.pk])
    assert rule_of(first) == "cleared"
    assert texts(tenant, ready)[episode] == texts(tenant)[episode]
    assert "against 5 accounts" not in str(texts(tenant)[episode])


def test_an_examination_is_made_again_when_more_from_its_address_turns_up(tenant):
    settle(tenant)
    spray = [sign_in(user, n / 10, False, src_ip="203.0.113.9") for n, user in enumerate(USERS[:5])]
    ingest(tenant, [spray[4], minor("Other", "c", 5)], "test")
    episode, ready = investigate.due(tenant).earliest("start").pk, examined(tenant)
    ingest(tenant, spray[:4], "a feed that lags")
    assert "against 5 accounts" in str(texts(tenant, ready)[episode])


def test_an_examination_in_another_releases_form_is_made_again(tenant):
    ingest(tenant, [minor("Job ran", "a")], "test")
    assert texts(
        tenant, {Episode.objects.get().pk: b'["basis",null,{},7,"head",null,""]\tcontext {}'}
    ) == texts(tenant)


def test_an_episode_that_fails_ahead_is_left_to_the_batch(tenant, monkeypatch):
    ingest(tenant, [minor("Job ran", "a")], "test")
    monkeypatch.setattr(Examiner, "_open", lambda *_: 1 / 0)
    ready = examined(tenant)
    assert list(ready.values()) == [b""]
    investigate.investigate_all(tenant, ready=lambda ids: ready)
    assert Episode.objects.get().investigation.gate_rule == "failure"


def test_the_shelf_is_a_tenants_own_and_keeps_nothing_stale(tenant, other_tenant, small):
    ingest(tenant, [minor("Job ran", f"host-{n}", n / 100) for n in range(100)], "test")
    ids = history.first_due(tenant.pk, 100)
    while shelf.stock(tenant):
        pass
    assert shelf.take(other_tenant, ids) == {}
    assert ids[80] in shelf.take(tenant, ids[80:81])
    Examined.objects.update(made_at=timezone.now() - shelf.FRESH - timedelta(seconds=1))
    assert shelf.take(tenant, ids) == {}
    assert not Examined.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_commands_helpers_share_the_backlog_by_subject(tenant, small, probed):
    ingest(tenant, [minor("Job ran", f"host-{n}", n / 100) for n in range(200)], "test")
    ahead, ready = history.first_due(tenant.pk, 200)[80:], {}
    with forked.helpers(tenant, 2) as take:
        wait_for(lambda: ready.update(take(ahead)) or len(ready) == len(ahead), "the helpers")
    investigate.investigate_all(tenant, ready=lambda ids: ready)
    assert len(probed) == 80
    assert audit(tenant).faults == []


def test_the_command_waits_for_what_a_helper_has_claimed_but_not_for_one_that_died():
    receiving, sending = Pipe(duplex=False)
    inbox = forked._Inbox([receiving])
    sending.send_bytes(forked.CLAIM + b"[1, 2, 3]")
    late = Timer(0.1, sending.send_bytes, [b"[1, 2]\n" + examinations.pack({1: b"one", 2: b"two"})])
    late.start()
    assert inbox.take([1, 9]) == {1: b"one"}
    assert inbox._claimed == {receiving: {3}}
    late.join()
    sending.close()
    assert inbox.take([2, 3]) == {2: b"two"}
