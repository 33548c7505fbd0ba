from hypothesis import given, settings
from hypothesis import strategies as st

from triage.engine import policy
from triage.engine.behaviour import NOTHING
from triage.engine.stories import links
from triage.engine.stories.step import Step

REACHES = (policy.SAME_MOMENT, policy.SAME_HANDS, policy.SAME_PROCESS, policy.AFTERMATH, policy.SAME_THING)
few = st.integers(1, 2)
flags = ("weighs", "new", "seldom", "network", "flood", "grave", "swollen", "broke_in")


def steps(episode, times):
    return times.flatmap(
        lambda at: st.builds(
            Step,
            *(st.just(episode), few, st.just("pc"), few, st.just("title")),
            *(st.just(at), st.just(at), st.just(1), st.just(NOTHING), st.none() | few),
            **dict.fromkeys(flags, st.booleans()),
            odd=st.sampled_from([0, 12]),
            origin=st.sampled_from([0, 8]),
            spray=st.sampled_from([0, 0, 9]),
            floor=st.sampled_from(["", "", "escalate"]),
            sources=st.lists(few, max_size=1),
            things=st.lists(st.sampled_from(["file a", "file b"]), max_size=1),
            processes=st.lists(st.just("1"), max_size=1),
        )
    )


@settings(derandomize=True, max_examples=400, deadline=None)
@given(steps(1, st.sampled_from(REACHES)), st.lists(steps(2, st.just(0)), min_size=3, max_size=3))
def test_the_sieve_drops_no_step_that_could_be_linked(step, others):
    for other in others:
        if links.reason(step, other, "escalate") or links.reason(step, other, "review"):
            assert links.within_reach(step, [other]) == [other]
