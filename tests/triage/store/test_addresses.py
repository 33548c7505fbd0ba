from tests.helpers.intrusion import NOON
from tests.helpers.laptops import shell
from tests.helpers.verdicts import minor
from triage.engine.words import HOUR
from triage.intake.ingest import ingest
from triage.investigation.investigate import investigate_all
from triage.models import Episode
from triage.store import addresses, mentions

SOURCE = "203.0.113.50"


def test_a_busy_address_is_followed_in_its_period_however_much_is_stored_after_it(tenant, monkeypatch):
    monkeypatch.setattr(addresses, "MOST", 3)
    early = [minor("Request", f"host-{n}", n, src_ip=SOURCE) for n in range(2)]
    ingest(tenant, [*early, *(minor("Request", "late", 50 + n, src_ip=SOURCE) for n in range(40))], "test")
    found = addresses.naming_each(tenant.pk, [SOURCE], NOON - HOUR, NOON + 2 * HOUR)
    assert [episode.host for episode in found[SOURCE]] == ["host-1", "host-0"]


def test_an_escalation_changes_what_is_known_of_an_address_only_by_a_new_mention(tenant):
    ingest(tenant, [shell("a", src_ip=SOURCE)], "test")
    investigate_all(tenant)
    episode = Episode.objects.get(strong=True)
    assert SOURCE not in addresses.judged_after(tenant.pk, 0)
    mentions.write(tenant.pk, [(episode.pk, "address", "203.0.113.9")])
    assert addresses.judged_after(tenant.pk, 0)["203.0.113.9"] == episode.investigation_id
