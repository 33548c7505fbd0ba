import csv
import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from aisoc.tenancy.models import Preference
from tests.helpers.intrusion import SHELL, alert, intrusion, routine, triage
from triage.casework.actions import Snapshot
from triage.evaluation.benches import pages as bench
from triage.models import Case, Episode, Feedback
from triage.models.casework import SavedView, Shift
from triage.web.spreadsheet import inert

DAY = 86400


@pytest.fixture
def cases(tenant):
    return [intrusion(tenant, f"web-0{n}", n * DAY) for n in (1, 2)]


@pytest.fixture
def analyst(client_as):
    return client_as("analyst", name="analyst1")


@pytest.fixture
def colleague(client_as):
    return client_as("analyst", name="analyst2")


def listed(client, query=""):
    return {case.pk for case in client.get(f"/cases/?{query}").context["page"]}


def act(client, chosen=(), snapshot=None, url="/cases/act/", **fields):
    snapshot = snapshot or Snapshot.now(client.caller.tenant)
    return client.post(url, {"ids": [row.pk for row in chosen], "sight": snapshot, **fields}, follow=True)


def undo(client):
    return client.post("/cases/undo/", follow=True).text


def state(case, *names):
    return Case.objects.values_list(*names).get(pk=case.pk)


@pytest.mark.left_to("postgresql")
def test_bulk_covers_every_page_but_nothing_that_came_later(analyst, tenant):
    shells = [alert("Shell", f"h{n}", n * DAY, user=f"u{n}", command_line=SHELL) for n in range(52)]
    triage(tenant, *shells, alert("Other", "spared", -DAY, user="x", command_line=SHELL))
    page = analyst.get("/cases/?rule=Shell").context
    assert (len(page["page"]), page["page"].paginator.count) == (50, 52)
    triage(tenant, alert("Shell", "late", 60 * DAY, user="late", command_line=SHELL))
    act(analyst, snapshot=page["sight"], url="/cases/act/?rule=Shell", everything="on", verdict="attack")
    assert sorted(case.hosts[0] for case in Case.objects.filter(status="open")) == ["late", "spared"]
    assert "Withdrew your verdict on 52 cases." in undo(analyst)
    assert not Case.objects.filter(status="resolved") and not Feedback.objects.filter(retired_at=None)


def test_undo_says_what_it_took_back_and_where(analyst, cases):
    case = cases[0]
    act(analyst, [case], set_status="acknowledged")
    act(analyst, [case], verdict="attack")
    assert f"Withdrew your verdict on case {case.pk}." in undo(analyst)
    assert "Nothing was undone. 1 case had changed since." in undo(analyst)
    assert "(undone)" not in analyst.get(f"/cases/{case.pk}/").text
    act(analyst, [case], set_status="acknowledged")
    assert f"Restored the status of case {case.pk}." in undo(analyst)
    analyst.post(f"/cases/{case.pk}/feedback/", {"verdict": "attack", "shown": f"{case.lead_id}:"})
    assert f"Withdrew your verdict on 1 episode of case {case.pk}." in undo(analyst)


def test_a_filter_that_does_not_parse_widens_nothing(analyst, cases):
    assert act(analyst, url="/cases/act/?since=soon", everything="on", verdict="attack").status_code == 400
    assert not Feedback.objects.exists()


def test_a_verdict_from_the_queue_spares_an_episode_that_joined_since(analyst, tenant, cases):
    snapshot = Snapshot.now(tenant)
    triage(tenant, alert("Another shell", "web-01", DAY + 200, user="root", command_line=SHELL))
    assert "had grown" in act(analyst, cases[:1], snapshot, verdict="benign", reason="approved_pentest").text
    assert Episode.objects.get(rule__title="Another shell").case.status == "open"


def test_undo_goes_back_one_action_at_a_time(analyst, colleague, cases):
    case = cases[0]
    act(analyst, [case], assign="analyst2")
    act(analyst, [case], verdict="attack")
    act(analyst, [case], set_status="open")
    assert "nothing in the last hour" in undo(colleague)
    for expected in [("resolved", "attack", "analyst2"), ("open", "", "analyst2"), ("open", "", None)]:
        undo(analyst)
        assert state(case, "status", "verdict", "assignee__username") == expected


def test_undo_leaves_a_colleagues_later_change(analyst, colleague, cases):
    act(analyst, cases[:1], assign="analyst1")
    act(colleague, cases[:1], assign="analyst2")
    assert "had changed since" in undo(analyst)
    assert state(cases[0], "assignee__username") == ("analyst2",)


def test_the_second_analyst_is_told_and_nothing_is_lost(analyst, colleague, tenant, cases):
    case, snapshot = cases[0], Snapshot.now(tenant)
    assert colleague.get(f"/cases/{case.pk}/news/?sight={snapshot}").status_code == 204
    act(analyst, [case], assign="analyst1")
    act(analyst, [case], verdict="attack")
    assert "analyst1 took it" in colleague.get(f"/cases/{case.pk}/news/?sight={snapshot}").text
    for fields in ({"assign": "analyst2"}, {"set_status": "acknowledged"}):
        assert "first, so it was left" in act(colleague, [case], snapshot, **fields).text
    assert state(case, "assignee__username", "status") == ("analyst1", "resolved")
    page = act(colleague, snapshot=snapshot, url=f"/cases/{case.pk}/comments/", text="Called the owner").text
    assert "While you were writing" in page and "Called the owner" in page


def test_views(analyst, colleague, client_as, settings, cases):
    old, new = cases
    Case.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(minutes=61))
    act(analyst, [new], assign="analyst1")
    assert listed(analyst, "overdue=true") == listed(analyst, "assignee=nobody") == {old.pk}
    assert (listed(analyst, "assignee=me"), listed(colleague, "assignee=me")) == ({new.pk}, set())

    analyst.post("/cases/views/?q=web-02&page=3", {"name": "Own", "shared": "on"})
    client_as("lead").post("/cases/views/?q=web-01", {"name": "Team", "shared": "on"})
    assert analyst.get("/cases/?q=web-02&status=active&since=").context["current"].name == "Own"
    assert [tab.name for tab in colleague.get("/cases/").context["tabs"] if tab.saved] == ["Team"]
    own = SavedView.objects.get(name="Own").pk
    assert [c.post(f"/cases/views/{own}/delete/").status_code for c in (colleague, analyst)] == [403, 302]


def test_what_changed_since_the_last_shift(analyst, colleague, tenant, cases):
    analyst.get("/cases/")
    Shift.objects.update(seen_at=timezone.now() - timedelta(hours=12))
    yesterday = timezone.now() - timedelta(hours=13)
    Case.objects.update(created_at=yesterday, changed_at=yesterday)
    act(colleague, snapshot=Snapshot.now(tenant), url=f"/cases/{cases[0].pk}/comments/", text="Look at this")
    assert listed(analyst, "changed=1&status=all") == {cases[0].pk}
    assert "analyst2 commented" in analyst.get("/cases/?changed=1&status=all").text
    act(analyst, url="/cases/catch-up/")
    assert listed(analyst, "changed=1&status=all") == set()


def test_times_are_shown_and_typed_in_the_users_zone(analyst, tenant):
    case = intrusion(tenant)
    analyst.post("/account/", {"time_zone": "Asia/Tokyo"})
    assert Preference.objects.get().time_zone == "Asia/Tokyo"
    assert "2026-03-10 21:00 JST" in analyst.get(f"/cases/{case.pk}/").text
    assert (listed(analyst, "since=2026-03-10T20:00"), listed(analyst, "since=2026-03-10T22:00")) == (
        {case.pk},
        set(),
    )


def test_merge_split_and_reopen(analyst, tenant, cases):
    first, second = cases
    act(analyst, cases, merge="")
    assert (state(first, "episode_count"), state(second, "status")) == ((4,), ("merged",))
    assert "no other case" in analyst.post(f"/cases/{first.pk}/merge/", {"other": 10**6}).text
    assert "is merged" in analyst.post(f"/cases/{first.pk}/merge/", {"other": second.pk}).text
    assert "but not all" in act(analyst, first.episodes.all(), url="/episodes/act/", split=first.pk).text
    act(analyst, url="/episodes/act/?host=web-02", everything="on", split=first.pk)
    assert sorted(case.hosts for case in Case.objects.filter(status="open")) == [["web-01"], ["web-02"]]

    routine(tenant)
    dismissed = Episode.objects.filter(disposition="dismiss").first()
    reopened = act(analyst, [dismissed, *first.episodes.all()], url="/episodes/act/").context["case"]
    assert list(reopened.episodes.all()) == [dismissed] and reopened.pk in listed(analyst)


def test_a_split_survives_more_alerts(analyst, tenant):
    case = intrusion(tenant)
    apart = act(analyst, [case.lead], url="/episodes/act/", split=case.pk).context["case"]
    triage(tenant, alert("Another shell", "web-01", 200, user="www-web-01", command_line=SHELL))
    assert listed(analyst) == {case.pk, apart.pk}


def test_an_outsider_or_a_sensor_changes_and_reads_nothing(client_as, analyst, other_tenant, cases):
    case = cases[0]
    reads = [
        f"/cases/{case.pk}/{end}" for end in ("export.md", "export.json", "graph.json", "merge/", "news/")
    ]
    writes = [
        f"/cases/{case.pk}/comments/",
        *(f"/episodes/{case.lead_id}/{end}/" for end in ("probe", "debate")),
    ]
    outsider = client_as("admin", other_tenant)
    for who, status in ((outsider, 404), (client_as("sensor"), 403)):
        assert (
            {who.get(url).status_code for url in reads}
            == {who.post(url).status_code for url in writes}
            == {status}
        )
        for fields in ({"verdict": "attack"}, {"assign": who.caller.name}, {"merge": ""}):
            act(who, cases, Snapshot.now(case.tenant), **fields)
        act(who, [case.lead], url="/episodes/act/", split=case.pk)
    assert "not an analyst in this tenant" in act(analyst, cases, assign=outsider.caller.name).text
    assert set(Case.objects.values_list("status", "assignee", "episode_count")) == {("open", None, 2)}
    for url in ("/cases/export.csv", "/episodes/export.csv", "/entities/?value=www-web-01"):
        assert "Shell spawned" not in outsider.get(url).text and "web-01," not in outsider.get(url).text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "a;=1", "a\n=1", "\uff1d1"])
def test_no_cell_becomes_a_formula(cell):
    assert "'" in inert(cell) and inert(cell).replace("'", "") == cell


def test_csv_exports_are_inert(analyst, tenant):
    triage(tenant, alert("=HYPERLINK(1)", "@host", user="-user"))
    for url in ("/cases/export.csv", "/episodes/export.csv"):
        _, row = csv.reader(io.StringIO(analyst.get(url).text))
        assert "'@host" in row and not any(cell.startswith(("=", "@", "-")) for cell in row)


def test_query_counts_do_not_grow(analyst, tenant):
    case = intrusion(tenant)

    def counts():
        found = {}
        for name, url in {"queue": "/cases/", "case": f"/cases/{case.pk}/", "episodes": "/episodes/"}.items():
            analyst.get(url)
            with CaptureQueriesContext(connection) as queries:
                analyst.get(url)
            found[name] = len(queries)
        return found

    few = counts()
    triage(
        tenant,
        *(alert("Step " + "x" * n, "web-01", 100 + n, user="root", command_line=SHELL) for n in range(15)),
    )
    for n in range(2, 6):
        act(analyst, [intrusion(tenant, f"web-0{n}", n * DAY)], assign="analyst1")
    assert case.episodes.count() == 17
    assert counts() == few
    assert few == {"queue": 16, "case": 43, "episodes": 8}


def test_the_benchmark_runs(db):
    figures = bench.run({"alerts": 2000, "repeats": 1})
    assert (figures["alerts"], figures["largest_case"]["alerts"] >= 800) == (2000, True)
    assert figures["pages"]["case"]["queries"] > 0
