import pytest

from tests.helpers.estate import know
from tests.helpers.intrusion import NOON, alert, triage
from triage.engine.words import DAY
from triage.evaluation.dashboard import Period
from triage.models import Episode
from triage.operations import doctor
from triage.store import clock, history

STRAYS = pytest.mark.parametrize("ahead", [35 * DAY, 73 * 365 * DAY], ids=["five weeks", "2099"])


def estate(tenant, hosts=25):
    triage(tenant, *(alert("Ping", f"pc-{n}", n, entities=[("domain", "bad.example")]) for n in range(hosts)))


def bad_clocks():
    return [found.detail for _, found in doctor.examine(["tenants"]) if "dates far" in found.detail]


@STRAYS
def test_a_new_indicator_looks_back_past_a_stray_date(tenant, ahead):
    estate(tenant, 1)
    triage(tenant, alert("Door opened", "badge-reader", ahead))
    know(tenant, "indicators", "bad.example")
    assert Episode.objects.get(host__name="pc-0").disposition == "escalate"


@STRAYS
def test_no_window_hangs_on_a_stray_date_and_the_doctor_names_it(tenant, ahead):
    estate(tenant)
    assert bad_clocks() == []
    triage(tenant, alert("Door opened", "badge-reader", ahead), alert("Boot", "printer", 5 - NOON))
    assert clock.present(tenant.pk) == Period.last(tenant, 7).latest == NOON + 24
    (detail,) = bad_clocks()
    assert "badge-reader" in detail and "printer (1970" in detail and "pc-" not in detail


def test_an_estate_that_comes_back_after_a_pause_has_moved_on(tenant):
    estate(tenant)
    triage(tenant, *(alert("Ping", f"pc-{n}", 35 * DAY) for n in range(3)))
    assert (clock.present(tenant.pk), bad_clocks()) == (NOON + 35 * DAY, [])


@pytest.mark.parametrize(("back", "hosts"), [(35 * DAY, 25), (900 * DAY, 1)], ids=["five weeks", "years"])
def test_a_stray_date_in_the_past_does_not_begin_the_estate(tenant, back, hosts):
    triage(tenant, alert("Boot", "printer", -back))
    estate(tenant, hosts)
    assert history.first_time(tenant.pk) == NOON
    assert Episode.objects.get(host__name="pc-0").case.gathers == "first_day"
    assert "printer" in bad_clocks()[0]


def test_a_pilot_on_one_host_does_begin_it(tenant):
    triage(tenant, *(alert("Ping", "pilot", -day * DAY) for day in range(35, 0, -5)))
    estate(tenant)
    assert (history.first_time(tenant.pk), bad_clocks()) == (NOON - 35 * DAY, [])
