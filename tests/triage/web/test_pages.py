import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from tests.helpers.intrusion import alert, intrusion, triage
from triage.engine.debate import Thesis, record
from triage.intake.ingest import ingest
from triage.models import Episode, Feedback, Investigation, LedgerEntry, StoredAlert
from triage.operations import retention
from triage.store import ledgers
from triage.templatetags import figures
from triage.web.alerts import with_content


def soup(response):
    assert response.status_code == 200
    return BeautifulSoup(response.text, "html.parser")


def running_debate(episode):
    counted = episode.investigation
    debate = Investigation.objects.create(
        tenant=episode.tenant,
        episode=episode,
        parent=counted,
        status="running",
        model="scripted",
        evidence_as_of=counted.evidence_as_of,
        knowledge_as_of=timezone.now(),
    )
    ledger = ledgers.load(counted)
    ledgers.append(debate, ledger.entries)
    return debate, ledger


def test_who_may_see_and_judge(client, client_as, tenant, other_tenant):
    case = intrusion(tenant)
    episode = case.lead
    pages = [f"/cases/{case.pk}/", f"/episodes/{episode.pk}/", f"/investigations/{episode.investigation_id}/"]
    form = {"verdict": "attack", "shown": f"{episode.pk}:{episode.investigation_id}"}
    outsider = client_as("admin", other_tenant)
    for who, status in [(client, 302), (client_as("sensor"), 403), (outsider, 404)]:
        assert {who.get(url).status_code for url in pages} == {status}
        assert {who.post(f"{url}feedback/", form).status_code for url in pages[:2]} == {status}
    assert not Feedback.objects.exists()
    for url in ("/cases/", "/episodes/", "/alerts/"):
        assert "No alerts yet" in outsider.get(url).text
    for member in (client_as("analyst"), client_as("analyst", name="analyst2")):
        assert {member.get(url).status_code for url in pages} == {200}


def test_the_argument_is_in_order_and_every_citation_has_its_entry(client_as, tenant):
    page = soup(client_as("analyst").get(f"/episodes/{intrusion(tenant).lead_id}/"))
    assert [h.text for h in page.select(".moves h3")][-4:] == [
        "Thesis",
        "Challenge",
        "Verdict",
        "Disposition",
    ]
    assert "The counted debate" in page.text and "as sent" in page.select_one("#alerts pre").text
    cited = {link["href"] for link in page.select("a.cite")}
    assert cited and all(page.select_one(href) for href in cited)


def test_invented_markers_are_flagged_and_context_is_shown(client_as, tenant):
    episode = intrusion(tenant).lead
    debate, ledger = running_debate(episode)
    links = [
        {"text": "That case", "name": "case", "args": [7]},
        {"text": "Away", "name": "https://a.example"},
    ]
    given = ledger.append("context", "memory", "Seen before [E1].", links=links, items={"a": 1})
    claim = record(ledger, "thesis", "strategist", Thesis("benign", "So [E1, KB9].", [], 0.6), "scripted", 1)
    ledgers.append(debate, [given, claim])
    page = soup(client_as("analyst").get(f"/episodes/{episode.pk}/"))
    assert [a["href"] for a in page.select(f"#{claim.id} a")] == ["#E1"]
    assert page.select_one(f"#{claim.id} .danger").text == "KB9 invented"
    assert "Written by scripted" in page.text
    assert [a["href"] for a in page.select(f"#{given.id} a")] == ["/cases/7/"]
    assert page.select_one(".verdict h2").text == "Escalate"  # the counted verdict stands meanwhile


def test_an_episode_waits_visibly(client_as, tenant):
    ingest(tenant, [alert("Port scan", "web-01")], "test")
    client, episode = client_as("analyst"), Episode.objects.get()
    assert "waiting to be investigated" in client.get(f"/episodes/{episode.pk}/").text
    assert client.get(f"/episodes/{episode.pk}/?version=", headers={"HX-Request": "true"}).status_code == 204
    assert soup(client.get("/episodes/?disposition=waiting")).select_one("tbody .badge").text == "Waiting"


def test_a_crashed_or_pruned_investigation_still_has_its_pages(client_as, tenant, monkeypatch):
    pruned = intrusion(tenant)
    LedgerEntry.objects.all().delete()
    Investigation.objects.update(pruned_at=timezone.now())
    monkeypatch.setattr("triage.investigation.investigator.Investigator._conclude", lambda *_: 1 / 0)
    crashed = intrusion(tenant, "web-02", 86400)
    client = client_as("analyst")
    for case, words in ((pruned, "Retention removed"), (crashed, "needs a person")):
        for url in (f"/cases/{case.pk}/", f"/episodes/{case.lead_id}/", f"/episodes/{case.lead_id}/probe/"):
            assert words in client.get(url, follow=True).text
        assert client.get(f"/cases/{case.pk}/export.md").status_code == 200


def test_a_refused_verdict_keeps_its_note(client_as, tenant):
    case = intrusion(tenant)
    form = {"verdict": "benign", "reason": "confirmed_attack", "note": "A long note", "shown": "1:1"}
    page = soup(client_as("analyst").post(f"/cases/{case.pk}/feedback/", form))
    assert "A long note" in page.textarea.text and "cannot have the reason" in page.text
    assert not Feedback.objects.exists()


def test_a_debate_updates_live_and_the_verdict_is_stored(page_as, tenant):
    episode = intrusion(tenant).lead
    debate, ledger = running_debate(episode)
    page = page_as("analyst")
    page.goto(f"/episodes/{episode.pk}/")
    page.get_by_label("Note").fill("Typed while waiting")
    claim = record(
        ledger, "thesis", "strategist", Thesis("attack", "A fresh claim.", ["E1"], 0.9), "scripted", 1
    )
    ledgers.append(debate, [claim])
    page.locator(f"#{claim.id} a.cite").click()
    assert page.locator(":target").get_attribute("id") == "E1"
    page.get_by_role("button", name="Attack").click()
    page.get_by_text("recorded as attack").wait_for()
    row = Feedback.objects.get()
    assert (row.note, row.investigation_id) == ("Typed while waiting", episode.investigation_id)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (figures.percent(0.9996), ">99%"),
        (figures.percent(0.001), "<1%"),
        (figures.percent(1), "100%"),
        (figures.duration(3725), "1 h 2 min"),
        (figures.duration(0.2), "under 1 s"),
        (figures.count(4462, "entry,entries"), "4,462 entries"),
        (figures.when(0), '<time datetime="1970-01-01T00:00:00+00:00">1970-01-01 00:00 UTC</time>'),
    ],
)
def test_figures(shown, expected):
    assert shown == expected


def test_a_token_that_is_about_to_end_stands_out(client_as):
    admin = client_as("admin")
    for days in (3, 90, ""):
        page = admin.post("/members/tokens/", {"name": "sensor", "role": "sensor", "days": days}).text
    assert (page.count(">Soon<"), page.count(">Never<")) == (1, 1)


def test_alerts_that_retention_moves_while_a_page_is_drawn_are_still_shown(tenant, operator):
    triage(tenant, alert("Old", "web-01"), alert("New", "web-01", 5))
    read = list(StoredAlert.objects.order_by("time"))
    retention._prune_records(tenant, StoredAlert.objects.filter(pk=read[0].pk))
    assert [shown.alert.rule for shown in with_content(operator, read)] == ["New"]


@pytest.mark.parametrize(
    ("time", "found"),
    [("0980-01-27T04:16:08+16:52", 1), ("0001-01-01T00:00:00+05:00", 1), ("9999-12-31T23:59:59-05:00", 0)],
)
def test_a_time_that_no_database_takes_still_filters(tenant, api_as, client_as, time, found):
    triage(tenant, alert("New", "web-01"))
    for name in ("changed_since", "since"):
        assert len(api_as("analyst").get("/api/v1/cases", {name: time}).json()["results"]) == found
    assert api_as("analyst").get("/api/v1/findings", {"changed_since": time}).status_code in (200, 400)
    assert client_as("analyst").get("/upload/progress/", {"since": time, "until": time}).status_code == 200
