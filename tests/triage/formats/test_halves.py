import json
from io import BytesIO

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from triage.formats import Options, halves, read

ALERT = {"timestamp": "2026-03-10T12:00:00Z", "rule": {"level": 5, "description": "Scan ☃"}, "manager": {}}
LINE = json.dumps(ALERT, ensure_ascii=False)
FLOW = json.dumps({"timestamp": "2026-03-10T12:00:00Z", "event_type": "flow", "flow_id": 1})
ODD = [
    *("", "[", "]", "]}", "{", "}", "# note", '{"results": [', '{"hits": {"hits": [', '{"a": {"b": 1}', "{}"),
    *(f"{LINE},", LINE[:40], LINE * 2, FLOW, json.dumps(ALERT, indent=0), json.dumps({"value": [ALERT] * 2})),
]


def in_halves(body):
    cut = halves.middle(body)
    first = cut and halves.first(body[:cut], Options())
    return list(halves.joined(first, read(BytesIO(body[cut:])))) if first else None


def test_json_lines_are_cut_and_keep_their_numbers():
    for end in ("\n", "\r\n"):
        body = end.join([*[LINE] * 7, FLOW, LINE[:40], LINE]).encode()
        assert [record.record for record in in_halves(body)] == [*range(1, 8), 9, 10]


@settings(max_examples=1000, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.sampled_from([LINE] * 20 + ODD), max_size=12))
def test_halves_give_what_the_whole_would(lines):
    body = "\n".join([LINE, *lines, LINE, LINE]).encode()
    assert in_halves(body) in (None, list(read(BytesIO(body))))
