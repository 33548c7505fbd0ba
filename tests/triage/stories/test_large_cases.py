"""Behind a backlog a large case is summed up now and then, and ends as if that had been done each time."""

import time

import pytest
from django.db import transaction
from django.db.models import F

from tests.helpers.laptops import shell
from tests.helpers.verdicts import minor
from triage.cases import membership
from triage.intake.ingest import ingest
from triage.investigation import investigate
from triage.models import Case
from triage.store import history, verdicts
from triage.stories import placing

SHOWN = ("title", "disposition", "episode_count", "alert_count", "hosts", "end", "summed")


@pytest.fixture
def first_day(tenant, monkeypatch):
    monkeypatch.setattr(investigate, "BATCH", 5)
    monkeypatch.setattr(placing, "BEHIND", 5)
    monkeypatch.setattr(membership, "LARGE", 20)
    ingest(tenant, [minor("Job ran", f"pc-{n}", n / 100, severity="high") for n in range(150)], "test")


def test_it_is_read_a_few_times_and_ends_the_same(tenant, first_day, monkeypatch):
    with monkeypatch.context() as patch, transaction.atomic():
        patch.setattr(membership, "LARGE", 10**6)
        investigate.investigate_all(tenant)
        expected = list(Case.objects.values_list(*SHOWN))
        transaction.set_rollback(True)
    read, of_cases = [], verdicts.of_cases

    def watched(*given):
        found = of_cases(*given)
        read.extend(map(len, found.values()))
        return found

    def is_counted(done):
        assert Case.objects.get().episode_count == Case.objects.get().episodes.count()

    monkeypatch.setattr(verdicts, "of_cases", watched)
    investigate.investigate_all(tenant, is_counted)
    assert list(Case.objects.values_list(*SHOWN)) == expected
    assert read[-1] == 150 and sum(read) < 6 * 150


def test_an_escalation_in_it_shows_at_once(tenant, first_day):
    ingest(tenant, [shell("pc-100", 1.001)], "test")
    while not Case.objects.filter(episodes__disposition="escalate").exists():
        investigate._attempt(tenant, history.first_due(tenant.pk, 5))
    assert investigate.due(tenant).count() > 10
    assert {case.disposition for case in Case.objects.filter(episodes__disposition="escalate")} == {
        "escalate"
    }


def test_it_waits_only_so_long(tenant, first_day):
    while not Case.objects.filter(summed__isnull=False, episode_count__gt=100).exists():
        investigate._attempt(tenant, history.first_due(tenant.pk, 5))
    Case.objects.update(summed=F("episode_count"), unsummed_since=time.time() - membership.LONGEST_UNSUMMED)
    investigate._attempt(tenant, history.first_due(tenant.pk, 5))
    case = Case.objects.get()
    assert (case.summed, len(case.hosts)) == (None, case.episode_count) and investigate.due(
        tenant
    ).count() > 10
