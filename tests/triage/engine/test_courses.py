"""A course that is looked up gives the very ledger that the controller, the debaters and the gate write."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triage.engine import courses, gate
from triage.engine.controller import Controller, Policy
from triage.engine.courses import Courses
from triage.engine.debate import Limits
from triage.engine.executor import Executor, Result
from triage.engine.investigation import conclude
from triage.engine.ledger import Ledger
from triage.engine.ledger_text import Unopened, text_of
from triage.engine.policy import Mark
from triage.evidence.catalogue import OUTCOMES, PROBES
from triage.investigation import tables

TABLES, BUDGET, EPISODE = tables.base(), 16, 7
REQUIRED = ["payload", "history", "burst", "spread"]
SCRIPTED = {name: replace(PROBES[name], run=lambda found, name=name: found[name]) for name in OUTCOMES}

words = st.lists(st.sampled_from(['"', "\\", "%b", "%", "\n", "\x1f", "“é”", "[E1]", " ", "0;", "x"])).map(
    "".join
)
marks = st.lists(st.sampled_from(Mark), max_size=1).map(tuple)
findings = st.fixed_dictionaries(
    {
        name: st.builds(
            Result,
            st.sampled_from(["found"] * 8 + ["empty", "failed"]),
            st.just(""),
            st.sampled_from(its),
            marks,
        )
        for name, its in OUTCOMES.items()
    }
)
context = st.lists(
    st.one_of(
        st.tuples(st.just("memory"), st.fixed_dictionaries({"marks": marks})),
        st.tuples(st.just("pause"), st.just({"paused": True})),
        st.tuples(st.just("skill"), st.just({"requires": ["actor"], "unmet": ["habit"]})),
        st.tuples(st.just("indicators"), st.just({"marks": [Mark.DANGER]})),
        st.tuples(
            st.just("priors"),
            st.fixed_dictionaries(
                {"marks": st.just([Mark.CLEARED]), "judged_episode": st.sampled_from([3, EPISODE])}
            ),
        ),
        st.tuples(
            st.just("runbooks"), words.map(lambda title: {"chunks": [{"marker": "KB1", "title": title}]})
        ),
    ),
    max_size=3,
)


def opened(entries, said, episode=EPISODE):
    ledger = Ledger()
    ledger.append("context", "episode", said, episode=episode, facts={"host": said}, requires=REQUIRED)
    for role, data in entries:
        ledger.append("context", role, f"{role}{said}", **data)
    return ledger


def worded(found, said):
    return {
        name: replace(one, text=f"{name}{said}", facts={said: [said]} if said else {})
        for name, one in found.items()
    }


def step_by_step(found, ledger):
    required = dict.fromkeys(name for entry in ledger for name in entry.data.get("requires", ()))
    controller = Controller(
        Executor(SCRIPTED, found, ledger), TABLES, Policy(BUDGET, required=tuple(required))
    )
    controller.run()
    own = gate.decide(ledger.entries)
    return own, conclude(controller, Limits())


def looked_up(found, ledger):
    return Courses(SCRIPTED, TABLES, BUDGET, Limits()).follow(found, ledger, ())


@settings(derandomize=True, max_examples=150, deadline=None)
@given(findings, context, st.lists(st.tuples(words, st.sampled_from([EPISODE, 8])), min_size=2, max_size=3))
def test_a_repeat_in_other_words_gets_its_own_whole_ledger(found, entries, repeats):
    for said, episode in repeats:
        own, expected = step_by_step(worded(found, said), opened(entries, said, episode))
        got = looked_up(worded(found, said), opened(entries, said, episode))
        assert got.finding.ledger.entries == [
            replace(e, data=g.data) for e, g in zip(expected.ledger, got.finding.ledger, strict=True)
        ]
        assert got.finding.ledger.head == expected.ledger.head
        assert (got.own, replace(got.finding, ledger=None)) == (own, replace(expected, ledger=None))


stories = st.fixed_dictionaries(
    {
        "judged": st.sampled_from(["dismiss", "review", "escalate"]),
        "chance": st.sampled_from([0.02, 0.5, 0.97]),
        "young": st.booleans(),
    }
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(findings, context, stories, st.booleans(), st.lists(words, min_size=5, max_size=5))
def test_a_recurring_debate_in_a_story_is_the_one_that_the_roles_would_hold(
    found, entries, story, stale, said
):
    asked = Courses(SCRIPTED, TABLES, BUDGET, Limits())
    for each in said:
        subject = worded(found, each)
        alone = looked_up(subject, opened(entries, each))

        def tell(ledger, each=each):
            ledger.append("context", gate.STORY, f"story{each}", score=1, links=[each], **story)

        controller = asked.resume(subject, alone.finding.ledger, alone.gathered, stale)
        tell(controller.ledger)
        expected = conclude(controller, Limits())
        got = asked.rehear(subject, alone.finding, alone.gathered, stale, tell)
        assert (text_of(got.ledger), got.ledger.head) == (text_of(expected.ledger), expected.ledger.head)
        assert replace(got, ledger=None) == replace(expected, ledger=None)
    assert isinstance(got.ledger, Unopened)  # it was looked up


ROUTINE = {name: Result("found", "", its[0], (Mark.BENIGN,)) for name, its in OUTCOMES.items()}


@pytest.fixture
def debates(monkeypatch):
    held = []
    monkeypatch.setattr(courses, "_known", courses.Known())
    monkeypatch.setattr(courses, "conclude", lambda *given: held.append(1) or conclude(*given))
    return held


def test_only_the_first_of_its_kind_is_debated(debates):
    for said in ("one", "two", "three"):
        looked_up(worded(ROUTINE, said), opened([], said))
    assert len(debates) == 1


def test_a_process_keeps_only_so_many(debates, monkeypatch):
    monkeypatch.setattr(courses, "MOST", 2)
    for size in (0, 1, 2, 0):
        looked_up(ROUTINE, opened([("asset", {})] * size, ""))
    assert (len(debates), courses._known.courses) == (4, 2)
