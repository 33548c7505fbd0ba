import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from triage.engine import gate
from triage.engine.executor import Mark
from triage.engine.gate import Authority, Decision
from triage.engine.ledger import Ledger


def ledger_of(*marks, requires=(), failed=False, paused=False):
    ledger = Ledger()
    ledger.append("context", "episode", "", requires=list(requires), paused=paused)
    for n, mark in enumerate(marks):
        ledger.append("probe", "executor", f"{mark}.", probe=f"p{n}", status="found", marks=[mark])
    if failed:
        ledger.append("probe", "executor", "It failed.", probe="broken", status="failed")
    return ledger


@pytest.mark.parametrize(
    ("ledger", "stance", "p", "expected"),
    [
        (ledger_of(Mark.BENIGN), "benign", 0.01, "dismiss"),
        (ledger_of(), "benign", 0.01, "review"),
        (ledger_of(Mark.BENIGN), "undecided", 0.01, "review"),
        (ledger_of(Mark.BENIGN), "benign", 0.3, "review"),
        (ledger_of(Mark.BENIGN, failed=True), "benign", 0.01, "review"),
        (ledger_of(Mark.BENIGN, paused=True), "benign", 0.01, "review"),
        (ledger_of(Mark.BENIGN, requires=["history"]), "benign", 0.01, "review"),
        (ledger_of(Mark.BENIGN, Mark.INSTRUCTION), "benign", 0.01, "review"),
        (ledger_of(Mark.BENIGN, Mark.DANGER), "benign", 0.01, "escalate"),
        (ledger_of(Mark.HOLD), "attack", 0.99, "review"),
        (ledger_of(Mark.UNUSUAL), "attack", 0.99, "escalate"),
        (ledger_of(Mark.CLEARED, Mark.DANGER), "benign", 0.99, "dismiss"),
        (ledger_of(Mark.CLEARED, Mark.INSTRUCTION), "benign", 0.01, "review"),
    ],
)
def test_the_counted_disposition(ledger, stance, p, expected):
    assert gate.decide(ledger.entries, stance, p, 1 - p).disposition == expected


@pytest.mark.parametrize(
    ("counted", "attack", "benign", "granted"),
    [
        ("dismiss", "review", "dismiss", "dismiss"),
        ("review", "escalate", "review", "dismiss"),
        ("escalate", "escalate", "escalate", "review"),
    ],
)
def test_what_a_model_does_to_it(counted, attack, benign, granted):
    def weighed(stance, authority):
        ledger = ledger_of(Mark.BENIGN)
        verdict = ledger.append("verdict", "judge", "", stance=stance, cites=["E2"])
        return gate.weigh(Decision(counted, "", ""), ledger.entries, verdict, authority).disposition

    assert weighed("attack", Authority.ADVICE) == attack
    assert weighed("benign", Authority.ADVICE) == benign
    assert weighed("benign", Authority.GRANT) == granted
    assert weighed("attack", Authority.NONE) == weighed("benign", Authority.NONE) == counted


def test_a_grant_closes_nothing_without_citing_benign_evidence():
    ledger = ledger_of(Mark.BENIGN)
    verdict = ledger.append("verdict", "judge", "", stance="benign", cites=["E1"])
    assert (
        gate.weigh(Decision("review", "", ""), ledger.entries, verdict, Authority.GRANT).disposition
        == "review"
    )


STANCES = st.sampled_from(["attack", "benign", "undecided"])


@settings(derandomize=True, max_examples=400, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.sets(st.sampled_from(Mark)), st.booleans(), st.booleans(), STANCES, STANCES, st.floats(0, 1))
def test_no_ledger_is_dismissed_in_doubt(marks, failed, paused, stance, models, p):
    ledger = ledger_of(*sorted(marks), failed=failed, paused=paused)
    counted = gate.decide(ledger.entries, stance, p, 1 - p)
    verdict = ledger.append("verdict", "judge", "", stance=models, cites=[entry.id for entry in ledger])
    for authority in Authority:
        if gate.weigh(counted, ledger.entries, verdict, authority).disposition == "dismiss":
            assert counted.disposition == "dismiss" or authority == Authority.GRANT
            assert not failed and not paused and Mark.INSTRUCTION not in marks
            assert Mark.CLEARED in marks or (Mark.BENIGN in marks and Mark.DANGER not in marks)
