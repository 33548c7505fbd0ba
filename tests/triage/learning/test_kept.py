"""Judgements that are kept in memory must say what the database says."""

from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from tests.helpers.teaching import ATTACK, BENIGN, happen, rule_of
from triage.casework.feedback import judge_episode, judge_episodes, retract
from triage.investigation import tables
from triage.learning import counts, kept, records, statements
from triage.models import Episode, Feedback


@pytest.fixture(autouse=True)
def everything_is_kept(monkeypatch):
    monkeypatch.setattr(kept, "MANY", 1)


def held(tenant):
    rules = (kept.by_rule(tenant) or {}).values()
    return sorted((j.id, j.signature, j.verdict) for rule in rules for j in rule.judgements)


def stored(tenant):
    return sorted((j.id, j.signature, j.verdict) for j in records.read(records.known(tenant)))


def test_it_follows_every_change(tenant, operator):
    first, second = happen(tenant, 0), happen(tenant, 1, host="app-02", rule="Other tool")
    judge_episode(operator, first, BENIGN)
    assert held(tenant) == stored(tenant) != [] and rule_of(happen(tenant, 30)) == "cleared"
    with transaction.atomic():
        judge_episode(operator, second, BENIGN)
        assert len(held(tenant)) == 2
        transaction.set_rollback(True)
    judge_episode(operator, second, ATTACK)
    assert held(tenant) == stored(tenant)
    Episode.objects.filter(pk=second.pk).update(signature=first.signature)
    assert held(tenant) == stored(tenant)
    retract(operator, Feedback.objects.filter(episode=first))
    assert held(tenant) == stored(tenant) and len(held(tenant)) == 1
    assert kept.by_rule(tenant, timezone.now() - timedelta(hours=1)) is None


def test_a_row_is_read_once_and_teaches_the_same(tenant, operator, monkeypatch):
    episodes = [happen(tenant, n, host=f"app-{n}") for n in range(4)]
    judge_episodes(operator, episodes[:3], BENIGN)
    read, seen = records.read, []
    with monkeypatch.context() as patch:
        patch.setattr(records, "read", lambda rows: seen.extend(found := read(rows)) or found)
        happen(tenant, 30)
        judge_episode(operator, episodes[3], BENIGN)
    assert [judgement.episode for judgement in seen] == [episodes[3].pk]
    now = timezone.now()
    assert tables.current(tenant, now).hash == counts.added(tables.base(), records.known(tenant)).hash
    (whole,), (brief,) = (
        f(tenant, statements.known(tenant, now), now) for f in (statements.recall, statements.in_brief)
    )
    assert (len(whole.sources), len(brief.sources)) == (4, 1)
    assert (brief.state, brief.concurring) == (whole.state, whole.concurring)
