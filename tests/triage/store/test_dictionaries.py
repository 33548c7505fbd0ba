from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from aisoc import memory
from tests.helpers.intrusion import intrusion, routine
from triage.engine.profile import Profile
from triage.models import Episode, Investigation
from triage.models.packs import Dictionary
from triage.models.stories import Story
from triage.store import dictionaries, ledgers, profiles, sql


def profile(n):
    command = f"C:\\Windows\\system32\\net1.exe localgroup administrators user{n} /add"
    return Profile(
        sample=f"Process Create: “{command}”, which was started by the management agent",
        shapes={"z": command, "a": "\x00"},
        signals={"second": "b", "first": "a"},
        entities=[["user", f"user{n}"], ["process", "net1.exe"]],
        title="Net",
    )


def columns():
    statements = ("profile AS text) FROM triage_episode", "steps AS text) FROM triage_story")
    return [row[0] for statement in statements for row in sql.rows(f"SELECT CAST({statement}")]


def values():
    return [
        *Episode.objects.order_by("pk").values_list("profile"),
        *Story.objects.order_by("pk").values("steps"),
        *Investigation.objects.order_by("pk").values("reason"),
    ]


@pytest.mark.parametrize("number", [1, 50])
def test_a_profile_comes_back_whole_and_a_repeat_is_small(tenant, number):
    given = [*map(profile, range(number)), Profile()]
    texts = profiles.stored(tenant.pk, [(1 if one.sample else 2, one) for one in given])
    found = list(map(profiles.read, texts))
    assert found == given and list(found[0].signals) == ["second", "first"]
    (later,) = profiles.stored(tenant.pk, [(1, profile(7777))])
    assert profiles.read(later) == profile(7777)
    assert len(later) < len(str(profile(7777).as_json())) / 2 and Dictionary.objects.count() == 2


def test_a_text_comes_back_whole_and_never_grows_unless_it_looks_compressed(tenant):
    given = ["Seen 79 times on earlier days, on 79 hosts or “accounts”." * 2, "", "No.", dictionaries.MARK]
    stored = dictionaries.compress_texts(tenant.pk, [(1, text) for text in given])
    assert list(map(dictionaries.text, stored)) == given
    assert len(stored[0]) < len(given[0]) and stored[1:3] == given[1:3]


def test_a_dictionary_is_one_tenants_and_is_replaced_when_there_is_more_to_learn_from(tenant, other_tenant):
    for owner, number in ((tenant, 1), (other_tenant, 1), (tenant, 30), (tenant, 60)):
        profiles.stored(owner.pk, [(1, profile(n)) for n in range(number)])
    made = Dictionary.objects.order_by("pk").values_list("tenant", "samples")
    assert list(made) == [(tenant.pk, 1), (other_tenant.pk, 1), (tenant.pk, 30)]


def test_a_lost_dictionary_is_named(tenant):
    (text,) = profiles.stored(tenant.pk, [(1, profile("lost"))])
    Dictionary.objects.all().delete()
    memory.release("triage.store.dictionaries")
    with pytest.raises(dictionaries.DictionaryLost, match="Restore a backup"):
        profiles.read(text)


def test_a_program_reads_and_filters_by_any_part(tenant):
    routine(tenant, 3)
    episode = intrusion(tenant).lead
    assert all('"z":' in text for text in columns())
    before, step = values(), episode.story.steps[0]
    with CaptureQueriesContext(connection) as queries:
        Episode.objects.filter(profile__title__icontains="a", profile__updates=1).count()
    assert len(queries) == 1
    reason = ledgers.load(episode.investigation).entries[-1].text
    stored = sql.rows("SELECT reason FROM triage_investigation WHERE id = %s", episode.investigation_id)
    assert episode.investigation.reason == reason != stored[0][0]
    name, excerpt = next(iter(episode.profile["signals"].items()))
    for finds in (
        lambda: episode in Episode.objects.filter(profile__commands=True),
        lambda: episode in Episode.objects.filter(profile__has_key="shapes"),
        lambda: (
            excerpt in Episode.objects.values_list("profile__signals", flat=True).get(pk=episode.pk)[name]
        ),
        lambda: episode in Episode.objects.filter(investigation__reason__endswith=reason[5:]),
        lambda: episode.story in Story.objects.filter(steps__0__episode=step["episode"]),
    ):
        with transaction.atomic():
            assert finds() and values() == before
            transaction.set_rollback(True)


def test_old_dictionaries_go_and_what_needs_them_stays_whole(tenant, other_tenant):
    intrusion(tenant)
    intrusion(other_tenant)
    before, made = values(), Dictionary.objects.filter(tenant=tenant).count()
    dictionaries.retire(tenant.pk, timezone.now() - timedelta(seconds=5))
    assert Dictionary.objects.count() == 2 * made > 0
    dictionaries.retire(tenant.pk, timezone.now() + timedelta(15))
    memory.release("triage.store.dictionaries")
    assert list(Dictionary.objects.values_list("tenant", flat=True)) == [other_tenant.pk] * made
    assert values() == before
