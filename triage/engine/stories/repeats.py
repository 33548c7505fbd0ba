"""Whether a story only repeats one that is in the queue already, and so needs no decision of its own."""

from triage.engine import policy
from triage.engine.stories.evidence import Facts, measures
from triage.engine.stories.step import Step
from triage.engine.stories.story import Story
from triage.engine.stories.weights import Weights


def same(step: Step, other: Step) -> bool:
    """On another subject the words must agree closely, unless it is known to be spreading."""
    if not step.repeats(other):
        return False
    if step.subject == other.subject or step.rollout or other.rollout:
        return True
    # Two people's odd sign-ins are two things, however alike the alerts.
    content = step.origin < policy.NEW_BITS and bool(step.new or step.behaviour.program or step.network)
    return content and step.behaviour.likeness(other.behaviour) >= policy.SAME_WORDS


def launders(step: Step, escalated: Step) -> bool:
    """Whether it looks routine only since an escalated step came first. Intruders do routine things too."""
    own = step.subject == escalated.subject and step.actor == escalated.actor
    hostile = escalated.signals and escalated.signals.keys() <= step.signals.keys() and escalated.hostile
    if not (own or hostile) or escalated.young or escalated.end >= step.start or not step.repeats(escalated):
        return False
    if hostile and escalated.telling:
        return True
    odd = escalated.new or (escalated.rarity >= policy.TELLING_RARITY and escalated.origin < policy.ODD_BITS)
    closely = step.behaviour.likeness(escalated.behaviour) >= policy.SAME_WORDS
    return odd and own and closely and (escalated.telling or step.seldom)


def is_repeat(story: Story, first: Story, weights: Weights) -> bool:
    """They share their main steps, and nothing else in the later one would be kept."""
    lead = story.lead
    if not any(same(lead, step) for step in first.steps):
        return False
    if story.spreading:
        return first.spreading or first.lead.repeats(lead)
    rest = [own for own in story.steps if not any(same(own, step) for step in first.steps)]
    again = not rest and any(step.subject == lead.subject for step in first.steps)
    if not (again or first.spreading or any(same(step, first.lead) for step in story.steps)):
        return False
    if not rest:
        return True
    score = weights.score({name: found.value for name, found in measures(Facts(rest)).items()})
    lowest = max(story.thresholds.review, policy.LOWEST_ESCALATION)
    return score < lowest and not any(step.floor == "escalate" for step in rest)
