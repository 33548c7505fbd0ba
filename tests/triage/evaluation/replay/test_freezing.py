"""For each source: what was learned after the split leaks into an unfrozen replay, but not a frozen one."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role
from kb.runbooks import files, library, retrieval
from tests.helpers.estate import know
from tests.helpers.intrusion import NOON, SHELL, alert, routine
from tests.helpers.skills import TOOL, VOUCH, active, judge, triaged, unexplained
from triage.casework import feedback
from triage.engine.audit import tables_hash
from triage.engine.gate import STORY
from triage.evaluation.labels import Label
from triage.evaluation.replay import copying, freezing, runs
from triage.investigation import context, tables
from triage.investigation.investigator import Investigator
from triage.models import Episode, Feedback
from triage.models.estate import ChangeWindow
from triage.models.recordings import Recording

SPLIT = datetime.fromtimestamp(NOON + 3600, UTC)
LATER = 7200  # seconds after noon


def write_runbook(tenant, episode):
    text = "# Agent started\n\nWhen the agent has started, check which agent it is."
    list(library.ingest(Caller.operator(tenant), [files.File("agent.md", text.encode())]))


def plan_a_change(tenant, episode):
    ChangeWindow.objects.create(tenant=tenant, key="x", name="Roll-out", start=NOON, end=NOON + 2 * LATER)


def list_the_account(tenant, episode):
    know(tenant, "accounts", "name,service", f"{episode.actor},yes")


def clear(tenant, episode):
    judge(episode, "benign", about="")


def remember(tenant, episode):
    opinion = feedback.Opinion("benign", "expected_service_account", about="user:deploy")
    for name in ("analyst1", "analyst2"):
        feedback.judge_episode(Caller(tenant, Role.ANALYST, name), episode, opinion)


# How each source is taught about an episode, and the role of the entry that it then writes.
LESSONS = {
    "estate": (plan_a_change, "change_window"),
    "accounts": (list_the_account, "account"),
    "memory": (remember, "memory"),
    "priors": (clear, "priors"),
    "skills": (lambda tenant, episode: active(tenant, **VOUCH), "skill"),
    "runbooks": (write_runbook, "runbooks"),
    "tables": (clear, "tenant tables"),
}


@pytest.fixture
def given(monkeypatch):
    """What investigations of episodes after the split were given since it was last called."""
    roles, batch = set(), Investigator.batch

    def watched(self, *arguments, **options):
        found = batch(self, *arguments, **options)
        for ledger in (finding.ledger for s, finding in found.pairs if s.end >= SPLIT.timestamp()):
            roles.update(entry.role for entry in ledger.of("context") if entry.role != STORY)
            roles.add("base tables" if tables_hash(ledger) == tables.base().hash else "tenant tables")
        return found

    def take():
        taken = set(roles)
        roles.clear()
        return taken

    monkeypatch.setattr(Investigator, "batch", watched)
    return take


def backdate():
    for model in copying.knowledge_models():
        if hasattr(model, "known_at"):
            model.objects.update(known_at=SPLIT - timedelta(minutes=1))


def noise(report):
    return report["rates"]["noise_kept"]["hits"]


def rows(report, name):
    method = report["method"]
    found = method["cutoff_context"] if name == "runbooks" else method["captured"][name]
    return found["kept"], found["dropped"], found["undated"]


def test_a_verdict_that_is_being_recorded_is_not_copied(tenant):
    Recording.objects.create(tenant=tenant, verdict="benign", known_at=SPLIT)
    with copying.scratch_copy(tenant, lambda: None) as copy:
        copy.knowledge()
        assert not Recording.objects.exists()


def test_every_source_has_a_lesson():
    assert set(LESSONS) == {*context.SOURCES, "tables"} - {*freezing.LEFT_OUT, *freezing.FROM_ALERTS}


@pytest.mark.parametrize("name", LESSONS)
def test_unfrozen_leaks_and_frozen_does_not(tenant, given, name):
    routine(tenant)
    episode = unexplained(tenant, seconds=LATER)
    teach, role = LESSONS[name]
    teach(tenant, episode)
    records, labels = (
        [alert("Agent started", "app-01", LATER, **TOOL)],
        {1: Label(1, None, "benign", "", "", False)},
    )
    given()

    leaking = runs.of_file(tenant, "file", records, labels, SPLIT, frozen=False)
    assert role in given()
    assert any("Not frozen" in warning for warning in leaking["warnings"])
    if name not in ("runbooks", "tables", "accounts"):  # those only inform
        assert noise(leaking) == 0

    frozen = runs.of_file(tenant, "file", records, labels, SPLIT)
    assert given() == {"episode", "base tables"}
    assert noise(frozen) == 1
    assert rows(frozen, name) == (0, 1, 0)
    assert frozen["method"]["cutoff_context"]["refused"] == (name == "runbooks")
    assert "The split is older than all that this tenant knows" in frozen["notes"][0]


def test_what_was_known_at_the_split_is_kept_even_if_it_was_retired_since(tenant, given):
    routine(tenant)
    earlier = unexplained(tenant)
    for name in ("estate", "accounts", "memory", "skills", "runbooks"):
        LESSONS[name][0](tenant, earlier)
    backdate()
    for model in copying.knowledge_models():
        if hasattr(model, "retired_at"):
            model.objects.update(retired_at=timezone.now())
    judge(unexplained(tenant, seconds=LATER), "benign")
    given()
    report = runs.of_decisions(tenant, SPLIT)
    assert given() >= {role for _, role in LESSONS.values()}
    kept = {name: rows(report, name)[0] for name in LESSONS}
    assert kept == dict.fromkeys(LESSONS, 1) | {"priors": 2, "tables": 2}
    assert report["method"]["runbooks_cutoff_not_honoured"] == 0


@pytest.mark.parametrize("echoes", [False, True])
def test_a_library_that_ignores_the_cutoff_is_reported(tenant, monkeypatch, echoes):
    write_runbook(tenant, None)
    judge(unexplained(tenant, seconds=LATER), "benign")
    honest = retrieval.for_triage

    def careless(tenant, query, as_of):
        reply = honest(tenant, query, timezone.now())
        return replace(reply, cutoff=as_of) if echoes else replace(reply, chunks=[])

    monkeypatch.setattr(retrieval, "for_triage", careless)
    report = runs.of_decisions(tenant, SPLIT)
    assert report["method"]["runbooks_cutoff_not_honoured"] == 1
    assert report["method"]["cutoff_context"]["served"] == 0
    assert any("ignored the cutoff" in warning for warning in report["warnings"])


def test_a_verdict_reaches_other_hosts_only_from_before_the_split(tenant):
    routine(tenant)
    tool = TOOL | {"severity": "critical"}
    first = triaged(tenant, alert("Agent started", "app-01", **tool))
    other = triaged(tenant, alert("Agent started", "app-02", LATER, **tool))
    (earlier,) = judge(first, "benign").rows
    judge(other, "benign")
    assert noise(runs.of_decisions(tenant, SPLIT)) == 1
    Feedback.objects.filter(pk=earlier.pk).update(known_at=SPLIT - timedelta(minutes=1))
    assert noise(runs.of_decisions(tenant, SPLIT)) == 0


def test_a_hold_is_lifted_only_by_feedback_from_before_the_split(tenant):
    """Feedback clears holds in place, so the live rows already know the future."""
    routine(tenant)
    job = {"severity": "low", "user": "backup"}
    shell = triaged(tenant, alert("Job ran", "files-01", command_line=SHELL, **job))
    repeat = triaged(tenant, alert("Job ran", "files-01", LATER, command_line="/usr/bin/backup --all", **job))
    (cleared,) = judge(shell, "benign", "approved_pentest", about="").rows
    judge(repeat, "benign", "business_application", about="")
    assert not Episode.objects.filter(strong=True).exists()
    assert noise(runs.of_decisions(tenant, SPLIT)) == 1
    Feedback.objects.filter(pk=cleared.pk).update(
        known_at=SPLIT - timedelta(days=40)
    )  # its prior has expired
    assert noise(runs.of_decisions(tenant, SPLIT)) == 0
