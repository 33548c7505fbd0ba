import json

import pytest
import zstandard
from django.db import DatabaseError, transaction

from tests.helpers.intrusion import intrusion, routine
from triage.engine import ledger_text
from triage.engine.audit import chain_faults
from triage.engine.ledger import Ledger
from triage.models import Episode, Investigation, LedgerEntry
from triage.models.packs import Pack
from triage.models.stories import Judgement
from triage.operations.audit import audit
from triage.store import ledgers, packs, stories


@pytest.fixture
def investigation(tenant):
    """Its pack holds four others, from an earlier batch too."""
    routine(tenant, 3)
    found = intrusion(tenant).lead.investigation
    assert Investigation.objects.filter(pack=found.pack_id).count() == 5
    return found


def every_ledger():
    return {one.pk: ledgers.load(one).entries for one in Investigation.objects.all()}


def rewrite(owner, change):
    """As someone would who can write to the database."""
    places = type(owner).objects.filter(pack=owner.pack_id).values_list("pk", "pack")
    texts = dict(packs.read(owner.tenant_id, places))
    texts[owner.pk] = (
        ledger_text.BETWEEN.decode()
        .join(change(texts[owner.pk].decode().split(ledger_text.BETWEEN.decode())))
        .encode()
    )
    Pack.objects.filter(pk=owner.pack_id).delete()
    packs._insert(owner.tenant_id, {owner.pack_id: texts})


def test_counted_ledgers_take_no_rows_and_load_with_their_chains(tenant, other_tenant, investigation):
    heads = dict(Investigation.objects.values_list("pk", "head"))
    loaded = ledgers.load_many(tenant.pk, heads)
    assert {pk: ledger.head for pk, ledger in loaded.items()} == heads
    assert loaded[investigation.pk].entries == ledgers.load(investigation).entries
    assert not LedgerEntry.rows.exists()
    assert ledgers.load_many(other_tenant.pk, heads) == {}


def test_any_text_survives_and_a_pack_is_bounded(tenant, monkeypatch):
    monkeypatch.setattr(packs, "MOST_BYTES", 200)
    made = {owner: Ledger() for owner in range(1, 6)}
    for owner, ledger in made.items():
        ledger.append("context", "asset", f"{owner} \x1f\n\x00\u2028 “é”")
        ledger.append("directive", "analyst", "")
    places = packs.write(tenant.pk, "triage_investigation", made.items())
    assert 1 < Pack.objects.count() < 5
    found = {
        pk: ledgers.of(ledger_text.entries(text)).entries
        for pk, text in packs.read(tenant.pk, places.items())
    }
    assert found == {owner: ledger.entries for owner, ledger in made.items()}


def test_a_pack_that_is_large_enough_takes_in_no_more(tenant, other_tenant, investigation, monkeypatch):
    assert intrusion(other_tenant).lead.investigation.pack_id != investigation.pack_id
    monkeypatch.setattr(packs, "SMALL", len(Pack.objects.get(pk=investigation.pack_id).data))
    assert intrusion(tenant, "web-02", 86400).lead.investigation.pack_id != investigation.pack_id
    assert audit(tenant).faults == []


def test_the_database_refuses_to_update_a_pack(investigation):
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        Pack.objects.update(data=b"")


CHANGES = [
    lambda entries: entries[1:],
    lambda entries: entries[:2] + entries[3:],
    lambda entries: entries[:-1],
    lambda entries: [],
    lambda entries: [*entries, entries[-1]],
    lambda entries: [entries[0], entries[2], entries[1], *entries[3:]],
    lambda entries: [entries[0], "garbage", *entries[2:]],
    lambda entries: [entries[0].replace('"text":"', '"text":"Not '), *entries[1:]],
]


def test_the_audit_names_the_one_ledger_that_was_changed_in_a_pack(tenant, investigation):
    for owner in (investigation, investigation.episode.story.judgements.get()):
        for change in CHANGES:
            with transaction.atomic():
                rewrite(owner, change)
                named = [fault for fault in audit(tenant).faults if "none of its judgements" not in fault]
                assert len(named) == 1 and f"{owner._meta.model_name} {owner.pk}:" in named[0]
                transaction.set_rollback(True)
    assert audit(tenant).faults == []


def test_a_verdict_forged_in_a_pack_and_chained_anew_is_caught(tenant, investigation):
    rewrite(investigation, lambda old: [*old[:-1], old[-1].replace('"escalate"', '"dismiss"')])
    head = ledgers.load(investigation).head
    Investigation.objects.filter(pk=investigation.pk).update(disposition="dismiss", head=head)
    Episode.objects.filter(investigation=investigation).update(disposition="dismiss")
    (fault,) = audit(tenant).faults
    assert "the gate gives" in fault


@pytest.mark.parametrize("data", [None, b"garbage", zstandard.compress(b"[1]\n")])
def test_a_lost_pack_is_reported_for_each_of_its_ledgers(tenant, investigation, data):
    Pack.objects.filter(pk=investigation.pack_id).delete()
    if data:
        Pack.objects.create(pk=investigation.pack_id, tenant=tenant, data=data)
    faults = audit(tenant).faults
    assert len(faults) == 5 and any(f"investigation {investigation.pk}:" in fault for fault in faults)


def test_ledgers_come_back_with_a_mended_pack_though_rows_were_asked_for(tenant, investigation):
    before, pack = every_ledger(), Pack.objects.filter(pk=investigation.pack_id)
    for data in (b"garbage", pack.get().data):
        pack.delete()
        Pack.objects.create(pk=investigation.pack_id, tenant=tenant, data=data)
        ledgers.unpack(None)
    assert every_ledger() == before and audit(tenant).faults == []


def test_a_packed_ledger_cannot_be_added_to_detached_or_passed_off_as_pruned(tenant, investigation):
    one = Investigation.objects.filter(pk=investigation.pk)
    row = {"investigation": investigation, "seq": 99, "kind": "context", "body": '{"role":"","text":""}'}
    for change, fault in [
        (lambda: LedgerEntry.rows.create(**row), "is missing"),
        (lambda: one.update(pack=None), "does not end where it was closed"),
        (lambda: one.update(pruned_at="2100-01-01T00:00Z"), "yet has a ledger"),
    ]:
        with transaction.atomic():
            change()
            assert fault in "".join(audit(tenant).faults)
            transaction.set_rollback(True)


def test_nothing_of_a_removed_ledger_lingers(tenant, investigation):
    before, (text,) = (
        every_ledger(),
        dict(packs.read(tenant.pk, [(investigation.pk, investigation.pack_id)])).values(),
    )
    ledgers.remove(tenant.pk, [investigation.pk])
    assert every_ledger() == before | {investigation.pk: []}
    assert not any(text in zstandard.decompress(pack.data) for pack in Pack.objects.all())
    ledgers.remove(tenant.pk, before)
    stories.remove_judgements(tenant.pk, Judgement.objects.values_list("story", flat=True))
    assert not Pack.objects.exists()


def test_a_program_still_gets_entries_as_rows(tenant, investigation):
    before = every_ledger()
    total = sum(map(len, before.values()))
    own = [(e.seq, e.kind, e.body, e.hash) for e in before[investigation.pk]]
    assert list(investigation.entries.order_by("seq").values_list("seq", "kind", "body", "hash")) == own
    assert LedgerEntry.rows.count() == len(own)
    gates = LedgerEntry.objects.filter(body__contains='"role":"gate"').values("investigation")
    for counts_all in (
        lambda: LedgerEntry.objects.count() == total,
        lambda: LedgerEntry.objects.exclude(investigation=investigation).count() == total - len(own),
        lambda: Investigation.objects.filter(pk__in=gates).count() == len(before),
        lambda: sum(len(i.entries.all()) for i in Investigation.objects.prefetch_related("entries")) == total,
    ):
        with transaction.atomic():
            assert counts_all()
            assert every_ledger() == before and audit(tenant).faults == []
            transaction.set_rollback(True)


def test_a_program_still_gets_a_judgements_entries(investigation):
    judgement = Judgement.objects.defer("entries").get(story=investigation.episode.story)
    assert json.loads(judgement.entries)[-1][2] == judgement.head
    assert not list(chain_faults(stories.ledger(judgement), judgement.head))


def test_ledgers_are_searched_whether_packed_or_not(tenant, investigation):
    def found():
        return sorted(ledgers.holding(tenant.pk, Investigation.objects.all(), "verdict", '"role":"gate"'))

    expected = sorted((pk, entries[-1].body) for pk, entries in every_ledger().items())
    assert found() == expected
    ledgers.unpack([investigation.pk])
    assert found() == expected
