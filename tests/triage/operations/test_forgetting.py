"""Months of a tenant's life, with the wall clock following the alerts."""

import io
from datetime import UTC, datetime

import orjson
import pytest
from django.core.management import call_command
from django.utils import timezone

from aisoc.tenancy.models import Change
from tests.helpers.estate import know, request, send
from tests.helpers.intrusion import NOON, alert, intrusion, triage
from tests.helpers.teaching import ATTACK, BENIGN, happen
from tests.helpers.verdicts import latest, minor, probe
from triage.casework import actions
from triage.casework.feedback import Opinion, judge_case, judge_episode
from triage.engine.audit import tables_hash
from triage.engine.words import DAY
from triage.evaluation.benches import life
from triage.incidents import working
from triage.intake.ingest import ingest
from triage.investigation import late
from triage.models import (
    Activity,
    AddressLease,
    Case,
    Episode,
    Feedback,
    Host,
    HostAlias,
    Rule,
    Sighting,
    Signature,
    TableVersion,
)
from triage.models.incidents import Incident, IncidentCase
from triage.models.stories import Story
from triage.operations import retention
from triage.operations.audit import audit
from triage.reports import report, wording
from triage.store import ledgers
from triage.upgrade import rules


@pytest.fixture
def on_day(operator, monkeypatch):
    """Moves the clocks there, with a daily job's alert, and prunes to 30 days."""

    def move(day, *alerts, prune=True):
        monkeypatch.setattr(timezone, "now", lambda: datetime.fromtimestamp(NOON + day * DAY + 60, UTC))
        triage(operator.tenant, minor("Job ran", "files-01", 24 * day, command_line="backup"), *alerts)
        if prune:
            foreseen, pruned = retention.preview(operator.tenant, 30), retention.prune(operator, 30)
            assert foreseen == pruned and audit(operator.tenant).faults == []
            return pruned

    for day in range(-4, 1):
        move(day, prune=False)
    Case.objects.update(status=Case.Status.RESOLVED)
    return move


def days_of(episodes):
    return sorted(round((end - NOON) / DAY) for end in episodes.values_list("end", flat=True))


def test_what_nobody_decided_goes_and_the_routine_stays_routine(on_day, tenant, other_tenant):
    triage(other_tenant, minor("Job ran", "files-01"))
    assert on_day(33).episodes == 0
    pruned = on_day(40)
    assert (pruned.episodes, pruned.cases) == (5, 1)
    assert days_of(Episode.objects.filter(tenant=tenant)) == [33, 40]
    assert Activity.objects.filter(tenant=tenant).count() == 2
    on_day(65)
    assert latest(tenant, "Job ran").disposition == "dismiss"
    assert not Story.objects.filter(tenant=tenant, start__lt=NOON + DAY).exists()
    assert Episode.objects.filter(tenant=other_tenant).exists() and audit(other_tenant).faults == []


def test_the_audit_tells_a_deleted_episode_from_pruned_ones(on_day, tenant):
    on_day(40)
    assert audit(tenant).forgotten == 5
    Episode.objects.all().delete()
    assert "an episode was removed" in audit(tenant).faults[-1]


def test_reports_say_what_was_pruned(on_day, tenant, client_as, api_as):
    on_day(40)
    said = "5 alerts, 5 episodes (4 dismissed) and 1 case."
    assert any(line.endswith(said) for line in wording.lines(report.make(tenant, None, None)))
    assert api_as("lead").get("/api/v1/report").json()["pruned"]["episodes"] == 5
    assert said in client_as("lead").get("/report/?since=2026-03-01&until=2026-03-31").text
    recent = report.make(tenant, datetime.fromtimestamp(NOON + 20 * DAY, UTC), None)
    assert recent.pruned_sentence == ""


@pytest.fixture
def decided(on_day, operator):
    tenant = operator.tenant
    attack, commented = intrusion(tenant), happen(tenant, 0, rule="Odd tool ran", host="app-02").case
    judge_case(operator, attack, ATTACK)
    working.close(operator, Incident.objects.get())
    actions.comment(operator, commented, "Asked the owner.")
    Case.objects.filter(pk=commented.pk).update(status=Case.Status.RESOLVED)
    judge_episode(operator, latest(tenant, "Job ran"), Opinion("benign", about=""))
    return attack, commented


def test_what_people_decided_stays_with_its_pages(on_day, decided, tenant, client_as):
    def record():
        cases = Case.objects.filter(pk__in=[case.pk for case in decided]).order_by("pk")
        return list(cases.values()), list(Feedback.objects.values()), [c.actions.count() for c in cases]

    before = record()
    for day in (40, 80, 200, 600):
        on_day(day)
    assert record() == before and Incident.objects.exists()
    assert days_of(Episode.objects.filter(end__lt=NOON + DAY)) == [0] * 4
    client = client_as("analyst")
    for case in decided:
        pages = (f"cases/{case.pk}", f"episodes/{case.lead_id}", f"stories/{case.lead.story_id}")
        assert [client.get(f"/{page}/").status_code for page in pages] == [200] * 3


def test_decisions_go_when_that_is_asked_for_unless_memory_rests_on_them(on_day, decided, operator, settings):
    settings.AISOC_DECISION_DAYS = 90
    taught = happen(operator.tenant, 1)
    judge_case(operator, taught.case, BENIGN)  # a known admin tool is remembered for 180 days
    on_day(80)
    assert Feedback.objects.count() == 4
    on_day(100)
    assert list(Episode.objects.filter(end__lt=NOON + DAY)) == [taught]
    assert not Incident.objects.exists() and not Change.objects.filter(action="feedback.add").exists()
    on_day(190)
    assert not Feedback.objects.exists()


@pytest.mark.parametrize("status", [Case.Status.OPEN, Case.Status.RESOLVED])
def test_an_incident_stays_while_another_of_its_cases_is_in_use(on_day, decided, tenant, settings, status):
    settings.AISOC_DECISION_DAYS = 90
    other = Case.objects.filter(pk=decided[1].pk)
    IncidentCase.objects.create(tenant=tenant, incident=Incident.objects.get(), case=other.get())
    if status == Case.Status.RESOLVED:
        on_day(50, prune=False)
    other.update(status=status, changed_at=timezone.now())
    on_day(100)
    assert Incident.objects.get().members.count() == 2
    other.update(status=Case.Status.RESOLVED)
    on_day(150)
    assert not Incident.objects.exists()


def test_an_upgrade_keeps_sightings_whose_counts_were_pruned(on_day, tenant):
    on_day(0, minor("Rare rule", "files-01"))
    Case.objects.update(status=Case.Status.RESOLVED)
    on_day(40, minor("Misfiled", "files-01", 24 * 40))
    Activity.objects.filter(rule__title="Misfiled").delete()
    assert not Activity.objects.filter(rule__title="Rare rule").exists()
    rules.tidy(tenant, 0)
    assert set(Sighting.objects.values_list("rule__title", flat=True)) == {"Job ran", "Rare rule"}


def test_a_table_version_stays_while_a_ledger_names_it(on_day, operator):
    """Each verdict makes a new version. The audit misses one that went too soon."""
    tenant, named = operator.tenant, []
    for day in (1, 2, 3):
        judge_episode(operator, Episode.objects.filter(feedback=None).earliest("end"), BENIGN)
        on_day(day, prune=False)
        named.append(tables_hash(ledgers.load(latest(tenant, "Job ran").investigation)))
    judge_episode(operator, Episode.objects.get(end=NOON + DAY), BENIGN)
    on_day(45)
    assert [TableVersion.objects.filter(hash=hash).exists() for hash in named] == [True, False, False]


def test_an_open_case_stays_and_an_untouched_digest_does_not(on_day, tenant):
    know(tenant, "assets", "name,exposure", "web-01,internet")
    send(tenant, request(0, "203.0.113.7"))
    case = intrusion(tenant, "db-01")
    assert Case.objects.exclude(digest_day=None).get().status == "open"
    on_day(40)
    assert list(Case.objects.filter(end__lt=NOON + DAY)) == [case]
    assert all(episode.alerts.exists() for episode in case.episodes.all())


def test_what_the_estate_stops_showing_goes_but_a_quarterly_job_is_known(on_day, tenant):
    def quarterly(day):
        return minor("Job ran", "files-01", 24 * day - 2, command_line="close-the-books", user="clerk")

    def known():
        rows = (Host.objects.filter(name="old-laptop"), HostAlias.objects.filter(value="10.0.0.9"))
        return [*(found.exists() for found in rows), AddressLease.objects.exists()]

    once = minor(
        "Job ran", "files-01", -1, command_line="migrate once", user="contractor", host_ip="10.0.0.9"
    )
    on_day(0, quarterly(0), once, minor("Rare rule", "old-laptop"))
    Case.objects.update(status=Case.Status.RESOLVED)
    on_day(40)
    on_day(92, quarterly(92))
    assert known() == [True] * 3
    assert "Seen before with the same command" in probe(Episode.objects.get(actor="clerk"), "history").text
    on_day(130)
    assert known() == [False] * 3 and not Rule.objects.filter(title="Rare rule").exists()
    assert dict(Signature.objects.values_list("actor", "first_seen")).keys() == {"", "clerk"}
    assert Signature.objects.get(actor="clerk").first_seen < NOON
    assert Sighting.objects.count() == 3  # the rule, and its two commands


def test_late_alerts_have_nothing_judged_again_against_pruned_history(on_day, tenant):
    on_day(20, prune=False)
    on_day(38, prune=False)
    on_day(40)
    ingest(tenant, [alert("Ping", "pc-1", 15 * DAY)], "older file")
    late.settle_files(tenant)
    assert days_of(Episode.objects.filter(due_because="late")) == [38, 40]


def test_the_benchmark(db, monkeypatch):
    monkeypatch.setattr(life, "LAPTOPS", 2)
    call_command("bench", "life", "--days", "3", stdout=(out := io.StringIO()))
    figures = orjson.loads(out.getvalue())
    assert figures["audit_faults"] == 0 and figures["last_1_days"]["rows_a_day"]["Episode"] > 0
    assert figures["bytes_on_day"]["3"] >= figures["bytes_on_day"]["1"] > 0
