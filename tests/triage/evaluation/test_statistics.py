import pytest

from triage.evaluation.statistics import Confusion, mcnemar, paired_bootstrap, rate, wilson


@pytest.mark.parametrize(
    ("hits", "total", "interval"),
    [(0, 30, (0, 0.1135)), (81, 263, (0.2553, 0.3662)), (10, 10, (0.7225, 1)), (0, 0, (0, 1))],
)
def test_wilson(hits, total, interval):
    assert wilson(hits, total) == pytest.approx(interval, abs=1e-4)


def test_a_share_of_nothing_has_no_value():
    assert rate(0, 0)["value"] is None


def test_the_rates_give_the_aida_papers_figures_from_its_counts():
    confusion = Confusion(tp=218, fp=12, fn=7, tn=1010)
    values = {name: round(found["value"], 3) for name, found in confusion.rates().items()}
    assert round(confusion.f1, 3) == 0.958
    expected = {
        "precision": 0.948,
        "recall": 0.969,
        "miss_rate": 0.031,
        "investigation_load": 0.184,
        "npv": 0.993,
    }
    assert expected.items() <= values.items()


def test_mcnemar_counts_only_disagreements():
    first, second = [True] * 9 + [False] + [True] * 50, [False] * 9 + [True] + [True] * 50
    assert mcnemar(first, second) == mcnemar(second, first) == pytest.approx(22 / 1024)
    assert mcnemar(first, first) == 1


def test_the_bootstrap_tells_a_real_difference_from_a_chance_one():
    attacks = [True] * 40 + [False] * 160
    half, nearly = [True] * 20 + [False] * 180, [True] * 39 + [False] * 161
    difference, low, high = paired_bootstrap(attacks, attacks, half, draws=400)
    assert difference == pytest.approx(1 / 3)
    assert 0.15 < low < difference < high < 0.55
    assert paired_bootstrap(attacks, attacks, nearly, draws=400)[1] == 0
    assert paired_bootstrap(attacks, half, half, draws=400) == (0, 0, 0)
