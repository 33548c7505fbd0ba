from math import log2

import pytest

from triage.engine.tables import Counts, Tables


def tables(**more):
    return Tables(
        Counts(
            sides={"scan": "attack", "theft": "attack", "routine": "benign", "other": "other"},
            outcomes={"new": ["yes", "no"]},
            counts={"new": {"scan": {"yes": 50}, "routine": {"no": 900}}},
            hints={"exfiltration": "theft"},
            **more,
        )
    )


def test_counts_are_smoothed_and_other_expects_anything():
    rows = tables().likelihood["new"]
    assert rows["scan"] == pytest.approx({"yes": 0.995, "no": 0.005})
    assert rows["other"] == {"yes": 0.5, "no": 0.5}


def test_a_hypothesis_without_counts_borrows_its_sides_and_a_tactic_tells_it_apart():
    counted = tables(borrow=20)
    assert counted.likelihood["new"]["theft"] == pytest.approx(counted.likelihood["new"]["scan"])
    belief = counted.belief(("exfiltration",), (("new", "yes"),))
    assert belief["theft"] == pytest.approx(8 * belief["scan"])


def test_the_gain_is_the_mutual_information():
    counted = tables(borrow=20, prior={"other": 0})
    assert counted.gain((), (), "new")[0] == pytest.approx(1 + 0.995 * log2(0.995) + 0.005 * log2(0.005))


def test_the_hash_follows_the_content():
    assert Tables.from_json(tables().content).hash == tables().hash != tables(borrow=1).hash
