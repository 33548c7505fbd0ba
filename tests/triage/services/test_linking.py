import pytest

from tests.intrusion import SHELL, alert, triage
from tests.verdicts import HOUR, habit, judged, minor
from triage.models import Case, Membership
from triage.services import cases, casework, linking


def shell(host, hours=0.0, rule=None, **fields):
    return alert(rule or f"Shell on {host}", host, hours * HOUR, command_line=SHELL, **fields)


def queue(tenant):
    active = Case.objects.filter(tenant=tenant, status__in=Case.ACTIVE)
    return sorted(sorted(case.hosts) for case in active)


def test_a_host_links_over_at_most_four_hours(tenant):
    triage(tenant, shell("a"), shell("a", 3.9), shell("a", 8))
    assert sorted(Case.objects.values_list("episode_count", flat=True)) == [1, 2]


def test_a_move_from_one_host_to_another_is_one_case(tenant):
    episode = judged(tenant, shell("a", host_ip="10.0.0.1"), shell("b", 1, src_ip="10.0.0.1"))
    assert queue(tenant) == [["a", "b"]]
    assert "Shares the address 10.0.0.1" in episode.memberships.get().reason


@pytest.mark.parametrize(
    "shared", [{"user": "NT AUTHORITY\\SYSTEM"}, {"user": "root"}, {"dest_ip": "10.0.0.254"}]
)
def test_unrelated_intrusions_at_one_time_stay_apart(tenant, shared):
    triage(tenant, *(a for host in "xyz" for a in habit("Lookup", host, dest_ip="10.0.0.254")))
    Case.objects.update(status=Case.Status.RESOLVED)
    triage(
        tenant,
        shell("a", rule="Shell", **shared),
        shell("b", 0.02, rule="Shell", **shared),
        minor("Odd", "c", 0.01),
    )
    assert [[host for host in hosts if host != "c"] for hosts in queue(tenant)] == [["a"], ["b"]]


def test_an_episode_that_bridges_two_cases_merges_them(tenant):
    first, second = judged(tenant, shell("a", user="deploy")).case, judged(tenant, shell("b", 1)).case
    triage(tenant, shell("b", 2, user="deploy"))
    second.refresh_from_db()
    assert (queue(tenant), second.status, second.merged_into) == ([["a", "b"]], "merged", first)
    assert Membership.objects.filter(case=second).get().left_at is not None


def test_a_resolved_case_takes_no_new_episodes(tenant):
    resolved = judged(tenant, shell("a")).case
    Case.objects.update(status=Case.Status.RESOLVED)
    assert judged(tenant, shell("a", 1)).case.follows == resolved
    assert resolved.episodes.count() == 1


def test_what_is_only_new_shares_a_case_until_an_escalation_claims_it(tenant):
    triage(tenant, minor("One", "a"), minor("Two", "b", 1))
    assert queue(tenant) == [["a", "b"]]
    triage(tenant, shell("b", 2))
    assert queue(tenant) == [["a"], ["b"]]


def test_the_title_tells_the_story(tenant):
    steps = ("sqlmap/1.7", "GET /a.php?cmd=id", "su[1]: Successful su for deploy by www-data")
    triage(tenant, *(alert(f"Rule {n}", "web-01", 900 * n, message=text) for n, text in enumerate(steps)))
    assert Case.objects.get().title == "Scanning, a web shell, then privilege escalation on web-01"


def test_a_split_survives_another_investigation(tenant):
    episode = judged(tenant, shell("a"), shell("a", 1, "Second"))
    apart = cases.open_case(tenant, [episode], "Split by an analyst.")
    assert judged(tenant, *(shell("a", 1.01, "Second") for _ in range(20))).case == apart


def test_what_an_analyst_split_is_not_merged_again(tenant):
    episode = judged(tenant, shell("a"), shell("a", 1, "Second"))
    cases.open_case(tenant, [episode], "Split.").memberships.update(by_analyst=True)
    triage(tenant, shell("a", 2, "Third"))
    assert queue(tenant) == [["a"], ["a"]]


def test_an_automatic_merge_keeps_the_assignee_and_the_comments(tenant, caller_as):
    analyst = caller_as("analyst")
    first, second = judged(tenant, shell("a", user="deploy")).case, judged(tenant, shell("b", 1)).case
    casework.comment(analyst, second, "Looking at it.")
    Case.objects.filter(pk=second.pk).update(assignee=analyst.user)
    triage(tenant, shell("b", 2, user="deploy"))
    first.refresh_from_db()
    assert (first.assignee, first.actions.get().text) == (analyst.user, "Looking at it.")


def test_of_a_flood_only_the_latest_and_the_named_are_read_and_it_stays_one_case(tenant, monkeypatch):
    monkeypatch.setattr(linking, "MOST_ALIKE", 3)
    sources = [{"src_ip": f"10.0.0.{n}", "actor": f"10.0.0.{n}"} for n in range(1, 31)]
    triage(tenant, *(shell("a", n / HOUR, **source) for n, source in enumerate(sources)))
    read = []
    monkeypatch.setattr(linking, "Kept", lambda *row, real=linking.Kept: read.append(row[4]) or real(*row))
    episode = judged(tenant, shell("b", 1, **sources[0]))
    assert set(read) == {"10.0.0.1", "10.0.0.28", "10.0.0.29", "10.0.0.30"}
    assert (queue(tenant), episode.case.episode_count) == ([["a", "b"]], 31)
