import pytest
from django.db import DatabaseError, transaction

from tests.intrusion import intrusion, routine
from tests.verdicts import judged, minor
from triage.engine.ledger import Ledger
from triage.evidence import history
from triage.models import Episode, Investigation, LedgerEntry, TableVersion
from triage.services.audit import audit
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


@pytest.mark.parametrize(
    "tamper",
    [
        lambda investigation: investigation.delete(),
        lambda investigation: Episode.objects.filter(investigation=investigation).update(
            disposition="dismiss"
        ),
        lambda investigation: Episode.objects.filter(investigation=investigation).update(case=None),
        lambda investigation: Investigation.objects.filter(pk=investigation.pk).update(status="running"),
        lambda investigation: Episode.objects.filter(investigation=investigation).update(
            investigation=Investigation.objects.filter(disposition="dismiss").first(), disposition="dismiss"
        ),
        lambda investigation: TableVersion.objects.update(content="{}"),
    ],
)
def test_changes_beside_the_ledger_fail_too(tenant, investigation, tamper):
    tamper(investigation)
    assert audit(tenant).faults


def test_an_investigation_that_crashes_stays_visible_and_blocks_nothing(tenant, monkeypatch):
    routine(tenant, 3)
    monkeypatch.setattr(history, "familiar", lambda subject: 1 / (subject.host != "bad"))
    episode = judged(tenant, minor("Rule", "good", 1), minor("Rule", "bad"))
    assert (episode.disposition, episode.case.status) == ("review", "open")
    assert "ZeroDivisionError" in episode.investigation.notice
    assert not Episode.objects.filter(due_at__isnull=False).exists()
    assert audit(tenant).faults == []
