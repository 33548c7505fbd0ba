import pytest
from django.db import connection
from django.db.models import Sum
from django.test.utils import CaptureQueriesContext

from tests.helpers.intrusion import alert
from triage.intake.ingest import ingest
from triage.models import Activity, AddressLease, Episode, Host, Posture, Signature
from triage.store.alerts import Writer
from triage.store.hosts import Hosts
from triage.store.subjects import Subjects

HOUR = 3600
SID, OTHER_SID = "S-1-5-21-1-2-3-1104", "S-1-5-21-1-2-3-1105"
OBJECT, OTHER_OBJECT = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "ab")


def by(names, host=None, seconds=0, rule="Sign-in", **fields):
    user, *others = names.split(" + ")
    return alert(rule, host, seconds, user=user, user_names=others, **fields)


def whom(tenant, *alerts):
    """One batch each, as from a live feed."""
    return [Subjects(tenant.pk).of([each])[0] for each in alerts]


def pattern(ids):
    """Which are the same, once merges are followed: 'aab'."""
    ids = [Host.objects.get(pk=pk).merged_into_id or pk for pk in ids]
    return "".join("abcdef"[list(dict.fromkeys(ids)).index(pk)] for pk in ids)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (["CORP\\U1", "u1", "corp.example\\u1", "U1@corp.example"], "aaaa"),
        (["u1", "u1@a.example", "u1@b.example"], "aab"),
        (["u1@a.example", "u1@b.example", "u1", "u1"], "abcc"),
        (["u1@a.example", "u1", "u1@b.example", "u1"], "aabc"),
        (["u1@a.example", "u1@b.example", "u1@a.example + u1@b.example"], "aaa"),
        (["A\\u1", "B\\u1", "u1"], "abc"),
        (["CORP\\u1 + u1@a.example", "u1@b.example", "u1"], "aba"),
        ([SID, "mail@a.example", "u1", f"CORP\\u1 + mail@a.example + {SID}"], "aaaa"),
        ([f"CORP\\u1 + {SID}", f"CORP\\u1 + {OTHER_SID}", "CORP\\u1", "u1", SID], "abbba"),
        ([f"u1@a.example + {OBJECT} + {SID}", f"u2@a.example + {OTHER_OBJECT} + {SID}"], "ab"),
        ([SID, OTHER_SID, f"u1 + {SID} + {OTHER_SID}"], "aba"),
        (["u1 + S-1-0-0", "u2 + S-1-0-0"], "ab"),
        (["ci + arn:aws:iam::1:user/ci", "ci + arn:aws:iam::2:user/ci", "arn:aws:iam::1:user/ci"], "aba"),
    ],
)
def test_which_names_are_one_account(tenant, records, expected):
    assert pattern([found.subject for found in whom(tenant, *map(by, records))]) == expected


def test_a_local_account_is_not_the_domains(tenant):
    local, domain = by("PC-1\\u1 + u1", "pc-1.corp.example"), by("CORP\\u1", "pc-1")
    found = whom(tenant, local, domain, by("u1", "pc-1"), by(".\\u1", "pc-1"), by("PC-1\\u1", "files"))
    assert pattern([each.account for each in found]) == "abbaa"


@pytest.mark.parametrize(
    "user",
    ["NT AUTHORITY\\SYSTEM", "root", "www-data", "CORP\\PC-1$", "Administrator", "IIS APPPOOL\\a", "-"],
)
def test_a_built_in_account_on_a_host_is_nobody(tenant, user):
    assert whom(tenant, by(user, "pc-1"))[0].account is None


def test_a_guessed_name_makes_no_account_but_finds_a_known_one(tenant):
    known, again, guessed = whom(
        tenant, by("CORP\\u1", "a"), by("u1", "a", succeeded=False), by("oracle", "a", succeeded=False)
    )
    assert (again.account, guessed.account) == (known.account, None)
    assert Host.objects.filter(kind="account").count() == 1


def test_tenants_share_no_account(tenant, other_tenant):
    assert whom(tenant, by("u1")) != whom(other_tenant, by("u1"))


def test_a_merge_moves_the_history_and_reaches_a_writer_that_knew_the_loser(tenant):
    writer = Writer(tenant.pk)
    writer.write([(1, by("CORP\\u1")), (2, by("mail@a.example")), (3, by("mail@a.example", "pc-1"))])
    writer.write([(4, by("mail@a.example", posture="No second factor"))])
    Signature.objects.filter(actor="mail@a.example", host__kind="account").update(held_since=5)
    ingest(tenant, [by("u1 + mail@a.example", seconds=10)], "another process")
    writer.write([(5, by("MAIL@a.example", seconds=20))])

    survivor, loser = Host.objects.filter(kind="account").order_by("pk")
    assert (loser.merged_into, loser.names.count(), loser.episodes.count()) == (survivor, 0, 0)
    assert set(Episode.objects.values_list("account", flat=True)) == {survivor.pk}
    assert {(e.actor, e.signature.held_since) for e in survivor.episodes.filter(rule__title="Sign-in")} == {
        ("corp\\u1", 5)
    }
    assert Activity.objects.exclude(host=loser).aggregate(n=Sum("alerts"))["n"] == 6
    assert Posture.objects.get().host == survivor


def test_spelling_does_not_split_an_accounts_episode(tenant):
    ingest(tenant, [by("CORP\\U1"), by("u1", seconds=1), by("u1@corp.example", seconds=2)], "feed")
    episode = Episode.objects.get()
    assert (episode.host.kind, episode.account) == ("account", episode.host)


def test_an_alert_that_names_nobody_is_about_its_source_or_its_product(tenant):
    sentinel = alert("Rule", None)
    sentinel.format = "sentinel"
    found = whom(tenant, alert("Rule", None, src_ip="203.0.113.9"), sentinel, sentinel)
    assert [Host.objects.get(pk=each.subject, kind="service").name for each in found] == [
        "203.0.113.9",
        *["Microsoft Sentinel alerts"] * 2,
    ]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("wazuh:001", "lab", "10.0.0.1"), ("wazuh:001", "shop", "10.9.0.1"), "aba"),
        (("wazuh:001", "lab", None), ("wazuh:001", "shop", None), "aba"),
        (("wazuh:001", "lab", "10.0.0.1"), ("wazuh:001", "renamed", "10.0.0.1"), "aaa"),
        (("wazuh:001", "lab", "10.0.0.1"), ("wazuh:001", "lab", "10.0.0.2"), "aaa"),
        (("wazuh:001", "lab", "10.0.0.1"), ("wazuh:002", "lab", "10.0.0.1"), "aaa"),
        (("defender:9f3c", "lab", None), ("defender:9f3c", "renamed", None), "aaa"),
    ],
)
def test_a_name_outranks_only_an_id_that_may_be_reused(tenant, first, second, expected):
    alerts = [alert("Rule", name, host_id=id_, host_ip=ip) for id_, name, ip in (first, second, first)]
    assert pattern([found.subject for found in whom(tenant, *alerts)]) == expected


@pytest.mark.parametrize("together", [True, False])
def test_an_address_is_whose_it_was_at_the_time(tenant, together):
    held = [alert("Rule", name, at * HOUR, host_ip="10.0.0.5") for name, at in (("a", 0), ("b", 4), ("a", 8))]
    asked = [alert("Rule", "10.0.0.5", at * HOUR) for at in (2, 6, 900)]
    if together:
        found = Subjects(tenant.pk).of(sorted(held + asked, key=lambda each: each.time))[1::2]
    else:
        found = whom(tenant, *held, *asked)[3:]
    assert [Host.objects.get(pk=each.subject).name for each in found] == ["a", "b", "a"]


def test_hosts_that_share_an_address_at_once_get_one_lease_each(tenant):
    Subjects(tenant.pk).of([alert("Rule", "ab"[n % 2], n, host_ip="192.168.1.10") for n in range(50)])
    assert AddressLease.objects.count() == 2


def test_the_source_is_a_known_host_and_is_never_made(tenant):
    ingest(tenant, [alert("Rule", "pc-1.corp.example", host_ip="10.0.0.5")], "feed")
    laptop = Host.objects.get().pk
    alerts = [
        alert("Logon", "files", 1, src_ip="10.0.0.5"),
        by("u1", seconds=2, device="PC-1"),
        alert("Logon", "pc-1", 3, src_ip="10.0.0.5"),
        by("u2", seconds=4, src_ip="10.0.0.6", device="pc-2"),
    ]
    ingest(tenant, alerts, "feed")
    sources = [episode.profile.get("sources") for episode in Episode.objects.order_by("start")]
    assert sources == [None, [laptop], [laptop], None, None]
    assert Host.objects.filter(kind="host").count() == 2


def test_new_subjects_cost_a_few_queries_a_batch(tenant):
    alerts = [by(f"CORP\\u{n}", f"pc-{n}", n, host_ip=f"10.0.{n // 250}.{n % 250}") for n in range(500)]
    with CaptureQueriesContext(connection) as queries:
        about = Subjects(tenant.pk).of(alerts)
    names = dict(Host.objects.values_list("pk", "name"))
    found = [(names[whom.subject], names[whom.account]) for whom in about]
    assert found == [(f"pc-{n}", f"corp\\u{n}") for n in range(500)]
    assert len(queries) < 50


def test_hosts_that_share_an_address_are_not_read_for_one_of_them(tenant, monkeypatch):
    laptops = [alert("Rule", f"pc-{n}", n, host_ip="192.168.1.2") for n in range(100)]
    about, read = Subjects(tenant.pk).of(laptops), set()
    note = Hosts._note
    monkeypatch.setattr(Hosts, "_note", lambda self, host, *alias: (read.add(host), note(self, host, *alias)))
    assert whom(tenant, laptops[7]) == [about[7]]
    assert read == {about[7].subject}


def test_known_subjects_cost_a_few_queries_a_batch(tenant):
    alerts = [by(f"CORP\\u{n}", f"pc-{n}", n, host_ip=f"10.0.0.{n}", src_ip="10.0.0.1") for n in range(60)]
    Subjects(tenant.pk).of(alerts)
    with CaptureQueriesContext(connection) as queries:
        Subjects(tenant.pk).of(alerts)
    assert len(queries) <= 4
