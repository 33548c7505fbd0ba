import pytest
from django.db import connection

from tests.helpers.intrusion import intrusion
from triage.models import Episode, Mention
from triage.models.episodes import Entity
from triage.store import mentions, sql


def named(episode):
    return sorted(map(list, episode.mentions.values_list("kind", "value")))


def test_a_value_is_stored_once_and_keeps_each_kind_that_it_was_named_as(tenant, other_tenant):
    first, second = intrusion(tenant).episodes.all()
    theirs = intrusion(other_tenant).lead
    assert named(theirs) == sorted(theirs.profile["entities"]) != []
    given = [(first.pk, "user", "a@b.c"), (first.pk, "mailbox", "a@b.c"), (second.pk, "user", "a@b.c")]
    for _ in range(2):
        mentions.write(tenant.pk, given)
    mentions.write(other_tenant.pk, [(theirs.pk, "file", "a@b.c")])
    found = Mention.objects.filter(tenant=tenant, value="a@b.c")
    assert sorted(found.values_list("episode", "kind", "value")) == sorted(given)
    assert len({mention.pk for mention in found}) == 3 and Entity.objects.filter(value="a@b.c").count() == 2
    assert mentions.latest(tenant.pk, "a@b.c", 1).get().episode_id == max(first.pk, second.pk)


def test_a_program_still_writes_mentions_and_filters_through_them(tenant):
    episode = intrusion(tenant).lead
    before = named(episode)
    for kind in ("user", "mailbox"):
        Mention.objects.create(tenant=tenant, episode=episode, kind=kind, value="x")
    assert Episode.objects.get(mentions__kind="mailbox", mentions__value="x") == episode
    episode.mentions.filter(kind="mailbox").update(value="y")
    assert named(episode) == sorted([*before, ["mailbox", "y"], ["user", "x"]])
    episode.mentions.get(value="x").delete()
    Mention.objects.filter(value="y").delete()
    assert named(episode) == before


def test_an_entity_goes_with_its_last_episode(tenant):
    first, second = intrusion(tenant).episodes.all()
    mentions.write(
        tenant.pk, [(first.pk, "user", "own"), (first.pk, "user", "both"), (second.pk, "user", "both")]
    )
    first.delete()
    mentions.forget_unused(tenant.pk)
    assert set(Entity.objects.values_list("value", flat=True)) == {value for _, value in named(second)}
    assert ["user", "both"] in named(second)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="it is about the plans and tables of SQLite")
def test_sqlite_finds_mentions_by_value_or_by_episode_without_reading_all(tenant):
    own = Mention.objects.filter(tenant=tenant)
    for rows in (own.filter(value="a"), own.filter(episode__in=Episode.objects.filter(case=1))):
        assert "SCAN" not in rows.explain(), rows.explain()
    found = sql.rows("SELECT name FROM sqlite_master WHERE sql LIKE '%%triage%%WITHOUT ROWID' ORDER BY 1")
    assert found == [("triage_activity",), ("triage_occurrence",), ("triage_storedmention",)]
