from hypothesis import given
from hypothesis import strategies as st

from triage.store.leases import SHARED, Leases

ADDRESS = "192.168.1.2"
sightings = st.lists(st.tuples(st.integers(1, 4), st.integers(0, 12).map(lambda n: n * SHARED / 2)))


@given(sightings, sightings)
def test_the_holder_is_the_last_to_begin_of_those_there_else_the_last_to_leave(first, second):
    leases, spans = Leases(0, (), 0), []

    def holding(time):
        begun = (span for span in spans if span["start"] <= time)
        return max(begun, key=lambda span: (min(span["end"], time), span["start"]), default={"host": None})

    for host, time in [*sorted(first, key=lambda pair: pair[1]), *second]:
        assert leases.holder(ADDRESS, time) == holding(time)["host"]
        leases.hold(ADDRESS, host, time)
        near = (span for span in spans if span["start"] <= time < span["end"] + SHARED)
        if own := next((span for span in (holding(time), *near) if span["host"] == host), None):
            own["end"] = max(own["end"], time)
        else:
            spans.append({"host": host, "start": time, "end": time})
        assert leases.next_holder(ADDRESS) == min(spans, key=lambda span: span["start"])["host"]
