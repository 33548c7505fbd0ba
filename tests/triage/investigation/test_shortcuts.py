"""What is done only for speed changes no ledger."""

from datetime import UTC, datetime
from io import BytesIO

import pytest
from django.db import transaction
from django.utils import timezone

from tests.helpers.laptops import settle, shell
from tests.helpers.verdicts import minor
from triage import formats, sample
from triage.engine import policy
from triage.engine.stories.story import Story
from triage.evidence.subject import due_subjects
from triage.intake.ingest import ingest
from triage.investigation import examiner
from triage.investigation.investigator import Investigator
from triage.store import history


def written(tenant):
    """The last hash of each due episode's ledger, and of each story's."""
    with transaction.atomic():
        subjects = due_subjects(tenant.pk, history.first_due(tenant.pk, 5000))
        batch = Investigator(tenant, timezone.now()).batch(subjects)
    return [each.ledger.head for _, each in (*batch.pairs, *batch.builder.judged)]


def one_by_one(tenant, monkeypatch):
    """Ask it first: what is found early serves only for courses that are known."""
    with monkeypatch.context() as patch:
        patch.setattr(examiner, "GROUP", 1)
        return written(tenant)


def test_an_office_examined_in_stages_gets_the_ledgers_of_one_episode_after_another(tenant, monkeypatch):
    ingest(tenant, formats.read_all(BytesIO(sample.generate(datetime(2026, 3, 10, tzinfo=UTC)))), "sample")
    expected = one_by_one(tenant, monkeypatch)
    assert written(tenant) == expected and len(expected) > 100


@pytest.mark.parametrize("settled", [False, True], ids=["on the first day", "later"])
def test_an_escalation_bears_on_the_rest_of_its_own_group(tenant, monkeypatch, settled):
    if settled:
        settle(tenant)
    again = minor("Shell on a", "a", 1)  # by the same signature, and harmless by itself
    alike = [minor("Request", host, 1 + 3 * n) for n, host in enumerate("ab")]
    ingest(tenant, [shell("a"), again, *alike], "test")
    assert one_by_one(tenant, monkeypatch) == written(tenant)


@pytest.mark.parametrize("odd_one", [None, 70], ids=["all alike", "one graver"])
def test_a_floods_story_weighs_the_same_without_being_weighed_for_each_twin(tenant, monkeypatch, odd_one):
    settle(tenant)
    flood = [
        minor("Request refused", "web", 0.7 + n / 200, src_ip=f"10.9.0.{n}", actor=f"10.9.0.{n}")
        for n in range(3 * policy.MOST_STEPS)
    ]
    if odd_one:
        flood[odd_one].severity = "high"
    ingest(tenant, flood, "test")
    spared, add_twin = [], Story.add_twin
    monkeypatch.setattr(Story, "add_twin", lambda *given: spared.append(add_twin(*given)) or spared[-1])
    quickly = written(tenant)
    monkeypatch.setattr(Story, "add_twin", lambda *_: False)
    assert written(tenant) == quickly
    assert sum(spared) >= (5 if odd_one else policy.MOST_STEPS)
