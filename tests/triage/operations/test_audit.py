from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, transaction

from tests.helpers.debating import debate_all, use_model
from tests.helpers.intrusion import intrusion, routine
from tests.helpers.scripted import ScriptedModel
from tests.helpers.verdicts import judged, minor
from triage.engine.ledger import Ledger
from triage.evidence import catalogue
from triage.investigation import debating
from triage.investigation.investigate import investigate_all, make_due
from triage.models import Episode, Investigation, LedgerEntry
from triage.operations import audit as service
from triage.operations.audit import audit
from triage.store import ledgers


@pytest.fixture
def investigation(tenant):
    routine(tenant, 3)
    return intrusion(tenant).lead.investigation


def test_untouched_ledgers_pass(tenant, investigation):
    report = audit(tenant)
    assert (report.faults, report.investigations) == ([], 5)


def test_the_database_refuses_to_update_a_ledger(investigation):
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        investigation.entries.update(body="{}")


@pytest.mark.parametrize("which", [0, 3, -1])
@pytest.mark.parametrize("body", [None, "garbage", '{"role":"gate","text":""}'])
def test_an_entry_removed_or_altered_by_hand_fails(tenant, investigation, which, body):
    entry = list(investigation.entries.order_by("seq").values())[which]
    investigation.entries.filter(seq=entry["seq"]).delete()
    if body:
        LedgerEntry.objects.create(**entry | {"body": body})
    (fault,) = audit(tenant).faults
    assert f"investigation {investigation.pk}:" in fault


@pytest.mark.parametrize(
    ("change", "fault"),
    [({"disposition": "dismiss"}, "the gate gives"), ({"p_attack": 0.123}, "the tables give")],
)
def test_a_rechained_ledger_is_caught_by_recomputing(tenant, investigation, change, fault):
    *kept, last = ledgers.load(investigation)
    forged = Ledger(kept).append("verdict", "gate", last.text, **last.data | change)
    investigation.entries.filter(seq=last.seq).delete()
    ledgers.append(investigation, [forged])
    Investigation.objects.filter(pk=investigation.pk).update(**change)
    Episode.objects.filter(investigation=investigation).update(**change)
    (found,) = audit(tenant).faults
    assert fault in found


@pytest.fixture
def rows(tenant, other_tenant, operator, investigation, settings, monkeypatch):
    """An episode with two counted investigations and a debate on the second, and a dismissed one."""
    use_model(settings, monkeypatch, ScriptedModel("benign"))
    settings.AISOC_DEBATE = "none"
    episodes = Episode.objects.filter(pk=investigation.episode_id)
    make_due(episodes, "a test asked")
    investigate_all(tenant)
    debate = debating.request_debate(operator, investigation.episode)
    assert debate_all(tenant) == []
    dismissed = Episode.objects.filter(disposition="dismiss")[0]
    ledgers.unpack(None)  # tests/triage/store/test_packs.py changes packs by hand
    return {
        "episode": investigation.episode_id,
        "old": investigation.pk,
        "counted": debate.parent_id,
        "debate": debate.pk,
        "case": episodes.get().case_id,
        "dismissed": dismissed.pk,
        "dismissal": dismissed.investigation_id,
        "other": other_tenant.pk,
    }


def erase(which):
    return (
        f"DELETE FROM triage_ledgerentry WHERE investigation_id = {{{which}}};"
        f"DELETE FROM triage_investigation WHERE id = {{{which}}};"
    )


def update(table, which, assignments):
    return f"UPDATE triage_{table} SET {assignments} WHERE id = {{{which}}};"


NO_LEDGER = "DELETE FROM triage_ledgerentry WHERE investigation_id = {old};"
BY_HAND = [
    (NO_LEDGER, "does not end where it was closed"),
    (NO_LEDGER + update("investigation", "old", "head = ''"), "does not end with the gate's verdict"),
    (NO_LEDGER + update("investigation", "old", "pruned_at = knowledge_as_of"), "sooner than retention"),
    (NO_LEDGER + update("investigation", "old", "head = '', status = 'pending'"), "removed or added"),
    (
        "DELETE FROM triage_ledgerentry WHERE investigation_id = {debate} AND seq > "
        "(SELECT max(seq) FROM triage_ledgerentry WHERE investigation_id = {counted});"
        + update(
            "investigation", "debate", "head = (SELECT head FROM triage_investigation WHERE id = {counted})"
        ),
        "its reason is not",
    ),
    (
        "INSERT INTO triage_ledgerentry (investigation_id, seq, kind, body, hash) SELECT investigation_id, "
        "999, kind, body, hash FROM triage_ledgerentry WHERE investigation_id = {old} AND seq = 1;",
        "is missing",
    ),
    (erase("old"), "removed or added"),
    (erase("debate"), "removed or added"),
    (erase("debate") + update("episode", "episode", "investigation_id = {counted}"), "removed or added"),
    (erase("dismissal") + "DELETE FROM triage_episode WHERE id = {dismissed};", "an episode was removed"),
    (update("episode", "episode", "investigation_id = {old}"), "not its latest"),
    (update("episode", "episode", "investigation_id = {counted}"), "not its latest"),
    (
        update("episode", "episode", "investigation_id = {dismissal}, disposition = 'dismiss'"),
        "not its latest",
    ),
    (update("episode", "episode", "investigation_id = NULL, disposition = '', due_at = 1e12"), "no verdict"),
    (update("episode", "episode", "disposition = 'dismiss'"), "its disposition is not"),
    (update("episode", "episode", "p_attack = NULL"), "its p_attack is not"),
    (update("episode", "episode", "case_id = NULL"), "in no case"),
    ("DELETE FROM triage_case WHERE id = {case};", "in no case"),
    (update("investigation", "debate", "status = 'running'"), "removed or added"),
    (update("investigation", "old", "tenant_id = {other}"), "removed or added"),
    (update("investigation", "old", "episode_id = {dismissed}"), "belongs to another episode"),
    (update("investigation", "old", "disposition = 'dismiss'"), "its ledger says escalate"),
    (update("investigation", "old", "reason = 'Routine.'"), "its reason is not"),
    (update("investigation", "old", "pruned_at = '2100-01-01 00:00:00'"), "yet has a ledger"),
    ("UPDATE triage_tableversion SET content = '[]';", "missing or altered"),
]


def test_every_other_change_by_hand_fails_too(tenant, rows):
    """In plain SQL, which follows no foreign key."""
    for statements, fault in BY_HAND:
        with transaction.atomic(), connection.cursor() as cursor:
            for statement in statements.format(**rows).split(";")[:-1]:
                cursor.execute(statement)
            assert fault in "\n".join(audit(tenant).faults), statements
            transaction.set_rollback(True)
    assert audit(tenant).faults == []


def test_work_that_goes_on_meanwhile_is_not_taken_for_tampering(transactional_db, tenant, monkeypatch):
    intrusion(tenant)
    batches = service._batches

    def investigate_elsewhere():
        make_due(Episode.objects.all(), "a test asked")
        investigate_all(tenant)
        connection.close()

    def interrupted(rows):
        for batch in batches(rows):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(investigate_elsewhere).result()
            yield batch

    monkeypatch.setattr(service, "_batches", interrupted)
    report = audit(tenant)
    assert (report.faults, report.investigations, Investigation.objects.count()) == ([], 2, 8)


def test_the_command_can_check_every_tenant(tenant, other_tenant, capsys):
    intrusion(other_tenant)
    Episode.objects.update(disposition="dismiss")
    call_command("audit")
    assert "--all-tenants" in capsys.readouterr().out
    with pytest.raises(CommandError, match="2 faults in 2 investigations"):
        call_command("audit", "--all-tenants")
    assert "tenant other, episode" in capsys.readouterr().err


def test_an_investigation_that_crashes_stays_visible_and_blocks_nothing(tenant, monkeypatch):
    routine(tenant, 3)
    required = catalogue.required
    monkeypatch.setattr(catalogue, "required", lambda s: 1 / (s.host != "bad") and required(s))
    episode = judged(tenant, minor("Rule", "good", 1), minor("Rule", "bad"))
    assert (episode.disposition, episode.case.status) == ("review", "open")
    assert "ZeroDivisionError" in episode.investigation.notice
    assert not Episode.objects.filter(due_at__isnull=False).exists()
    assert audit(tenant).faults == []
