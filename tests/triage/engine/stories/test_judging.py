from dataclasses import replace

import pytest

from triage.engine import policy
from triage.engine.behaviour import Behaviour
from triage.engine.ledger import Ledger
from triage.engine.stories import judging
from triage.engine.stories.evidence import Facts, measures
from triage.engine.stories.step import Step
from triage.engine.stories.story import Story
from triage.engine.stories.weights import Thresholds, Weights
from triage.engine.words import DAY

WEIGHTS = Weights(weights={"oddest": 0.5, "sensors": 2, "familiar": -1})


def step(episode=1, **values):
    done = Behaviour("", "", f"program {episode}", "", "")
    return Step(episode, 1, "pc-1", episode, f"Rule {episode}", 0, 0, 1, done, weighs=True, **values)


def judged(*steps, combinations=0):
    return judging.judge(Story(1, Thresholds(2, 5), list(steps), facts=Facts(steps, combinations)), WEIGHTS)


@pytest.mark.parametrize(("odd", "disposition"), [(3, "dismiss"), (4, "review"), (10, "escalate")])
def test_the_weights_decide(odd, disposition):
    assert judged(step(odd=odd)).decision.disposition == disposition


def test_each_line_says_what_it_added_and_the_roles_cite_them():
    ledger = judged(step(odd=10, sensor="edr"), step(2, sensor="ids"), combinations=3).ledger
    added = {entry.source: entry.data["added"] for entry in ledger.of("probe") if entry.data["added"]}
    assert added == {"oddest": 5, "sensors": 2, "familiar": -2}
    assert ledger.entries[-1].data["score"] == 5
    (thesis,), (challenge,) = ledger.of("thesis"), ledger.of("challenge")
    by_id = {entry.id: entry.source for entry in ledger}
    assert [by_id[cited] for cited in thesis.cites] == ["oddest", "sensors"]
    assert [by_id[cited] for cited in challenge.cites] == ["familiar"]
    assert not list(judging.faults(ledger))


def test_doing_a_thing_again_adds_nothing():
    once = step(odd=6, new=True, rarity=1, severity="high")
    again = [replace(once, episode=n) for n in range(1, 20)]
    values = [{name: m.value for name, m in measures(Facts(steps)).items()} for steps in ([once], again)]
    assert values[0] == values[1]


def test_no_weight_outweighs_direct_evidence():
    found = judged(step(floor="escalate", because="A reverse shell."), combinations=30)
    assert (found.decision.disposition, found.decision.text) == ("escalate", "A reverse shell.")
    assert found.p_attack >= policy.DIRECT_EVIDENCE_CHANCE


def test_a_steps_demand_holds_beside_a_heavier_step_of_its_kind():
    first = step(odd=3)
    sprayed = replace(first, episode=2, odd=1, floor="review", because="It failed against 5 accounts.")
    found = judged(first, sprayed)
    assert (found.decision.disposition, found.decision.text) == ("review", sprayed.because)


def test_nothing_is_light_without_history():
    assert judged(step(young=True)).decision.rule == "no_history"


def test_spread_lowers_an_escalation_unless_it_is_hostile():
    assert judged(step(odd=12, rollout=True)).decision.disposition == "review"
    worm = step(odd=12, rollout=True, signals={"download and run": 2}, shown={"download and run": 1})
    assert judged(worm).decision.disposition == "escalate"


@pytest.mark.parametrize(
    ("source", "change", "fault"),
    [
        ("oddest", {"added": 9}, "not its weight times its value"),
        ("gate", {"disposition": "dismiss"}, "but the gate gives escalate"),
        ("gate", {"p_attack": 0.01}, "a score or a p_attack"),
    ],
)
def test_the_audit_recomputes_a_judgement(source, change, fault):
    forged = Ledger()
    for entry in judged(step(odd=10)).ledger:
        data = entry.data | (change if entry.source == source else {})
        forged.append(
            entry.kind, entry.role, entry.text, **{k: v for k, v in data.items() if k not in ("role", "text")}
        )
    assert any(fault in found for found in judging.faults(forged))


def thresholds(scores_a_day, cases_a_day=policy.CASES_A_DAY, day=9):
    past = [(earlier * DAY, score) for earlier in range(day) for score in scores_a_day]
    return Thresholds.at(24 * day, 0, past, cases_a_day)


def test_the_noisier_the_estate_the_more_a_story_must_weigh():
    quiet, noisy = thresholds([1, 2]), thresholds([n / 20 for n in range(100)])
    assert quiet == (policy.LOWEST_REVIEW, policy.LOWEST_ESCALATION)
    assert noisy.review == pytest.approx(4.7, abs=0.01) and noisy.escalate > noisy.review


def test_a_flood_of_heavy_stories_cannot_raise_the_bar_without_limit():
    assert thresholds([50] * 100).review == policy.HIGHEST_REVIEW


def test_the_length_of_the_queue_changes_nothing_about_what_is_escalated():
    scores = [n / 20 for n in range(100)]
    short, long = thresholds(scores, 1), thresholds(scores, 40)
    assert short.review > long.review
    assert short.escalate == long.escalate


def test_a_story_like_cleared_ones_needs_more_for_review_unless_it_is_hostile():
    def like_cleared(*steps):
        story = Story(1, Thresholds(2, 5), list(steps), facts=Facts(steps), cleared_alike=3)
        return judging.judge(story, WEIGHTS).decision.disposition

    assert [like_cleared(step(odd=odd)) for odd in (5, 8, 10)] == ["dismiss", "review", "escalate"]
    assert (
        like_cleared(step(odd=5, signals={"download and run": 2}, shown={"download and run": 1})) == "review"
    )


@pytest.mark.parametrize(
    ("severity", "review_at", "disposition"),
    [("high", 0, "review"), ("low", 0, "dismiss"), ("high", 1, "dismiss")],
)
def test_a_severe_new_rule_is_reviewed_while_the_queue_has_room(severity, review_at, disposition):
    steps = [step(new_rule=True, severity=severity)]
    story = Story(1, Thresholds(review_at, 5), steps, facts=Facts(steps, 3))
    assert judging.judge(story, WEIGHTS).decision.disposition == disposition
