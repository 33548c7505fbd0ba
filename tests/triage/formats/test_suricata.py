from ipaddress import ip_network

import pytest

from tests.triage.formats.records import FAST, SECONDS, eve, lines, one, results


@pytest.mark.parametrize(
    ("record", "host", "actor"),
    [
        (eve("192.0.2.9", "10.0.0.5"), "10.0.0.5", "192.0.2.9"),
        (eve("10.0.0.5", "192.0.2.9"), "10.0.0.5", None),
        (eve("192.0.2.9", "10.0.0.5", 443, 50000), "10.0.0.5", None),
        (eve("10.0.0.5", "10.0.0.6"), "10.0.0.6", "10.0.0.5"),
        (eve("10.0.0.5", "10.0.0.6", 80, 50000), "10.0.0.5", "10.0.0.6"),
        (eve("10.0.0.5", "10.0.0.6", direction="to_client"), "10.0.0.5", "10.0.0.6"),
        (eve("192.0.2.9", "198.51.100.1"), "198.51.100.1", "192.0.2.9"),
    ],
)
def test_the_host_is_the_protected_endpoint(record, host, actor):
    alert = one(record)
    assert (alert.host, alert.actor) == (host, actor)


def test_home_networks_add_to_the_private_ones():
    assert (
        one(eve("192.0.2.9", "198.51.100.1"), home_networks=(ip_network("192.0.2.0/24"),)).host == "192.0.2.9"
    )


def test_flows_are_counted_but_yield_nothing():
    assert [
        alert.record for alert in results(lines(eve(event_type="flow", alert=None), eve(event_type="Alert")))
    ] == [2]


@pytest.mark.parametrize(
    "start",
    [
        "03/10/2026-11:26:16.000000  [**] ",
        "<171>2026-03-10T12:26:16+01:00 gw suricata[7]: ",
        "Mar 10 2026 11:26:16 gw snort: ",
    ],
)
def test_lines(start):
    alert = one(start + FAST)
    assert (alert.time, alert.rule, alert.host) == (SECONDS, "Id check returned root", "10.0.0.5")
