"""Whether a step belongs to a story. A common thing links nothing, and a bystander is not a step."""

from collections.abc import Iterable
from functools import lru_cache

from triage.engine import policy
from triage.engine.reasons import Reason, Tie
from triage.engine.shapes import key
from triage.engine.stories.step import Step
from triage.engine.words import clip

SCAN, SPRAY, TRAFFIC = key("scan"), key("spray"), key("traffic")
Found = tuple[Tie, *tuple[str, ...]]  # with the names that its wording takes


@lru_cache(1 << 16)
def subject_key(subject: int) -> int:
    return key("subject", subject)


@lru_cache(1 << 14)
def _thing_key(thing: str) -> int:
    return key("thing", thing)


def offers(step: Step) -> list[int]:
    """The keys under which its story is found. A step does not change once it is in one."""
    if step.offers is None:
        step.offers = _shared(step) + ([SCAN, TRAFFIC] if scans(step) else [TRAFFIC] if step.network else [])
    return step.offers


def asks(step: Step) -> list[int]:
    keys = _shared(step)
    if step.network:
        keys += (SCAN, TRAFFIC) if scans(step) else (SCAN,)
    return keys


def _shared(step: Step) -> list[int]:
    if step.account or step.sources:
        keys = list(map(subject_key, {step.subject, step.account or step.subject, *step.sources}))
    else:
        keys = [subject_key(step.subject)]
    if step.things:
        keys += map(_thing_key, step.things)
    if step.spray:
        keys.append(SPRAY)
    if step.new and step.seldom and not step.rollout:
        keys.append(key("new", step.rule))
    return keys


def scans(step: Step) -> bool:
    return step.network and (step.flood or (step.hostile and step.tactic == "reconnaissance"))


def within_reach(step: Step, others: Iterable[Step]) -> list[Step]:
    """Those that `reason` could link it to. A long story has many more, and asking of each is slow."""
    plain = not (step.weighs or step.seldom or step.grave)  # a process tree reaches furthest for it
    reach = policy.SAME_PROCESS if plain else policy.AFTERMATH
    since, until, account = step.start - reach, step.end + reach, step.account or 0
    anywhere = step.network or step.sources
    first, last = step.start - policy.SAME_MOMENT, step.start + policy.SAME_MOMENT
    subject, spray, things = step.subject, step.spray, set(step.things)
    return [
        other
        for other in others
        if (
            (
                (other.subject == subject or anywhere or other.sources or other.account == account)
                and since <= other.end
                and other.start <= until
            )
            or first <= other.start <= last
            or (spray and other.spray)
            or (things and not things.isdisjoint(other.things))
        )
        and other.episode != step.episode
    ]


def reason(step: Step, other: Step, disposition: str) -> Reason | None:
    """Why the step goes with another, whose story has that disposition."""
    found = _weighing(step, other, disposition) if step.weighs else None
    if found is None and disposition != "dismiss" and not step.floor:
        found = _quiet(step, other, disposition)
    if found is None:
        return None
    return Reason(*found, other.episode, step.gap(other))


def _weighing(step: Step, other: Step, disposition: str) -> Found | None:
    apart, escalated = step.gap(other), disposition == "escalate"
    either, rollout = step.telling or other.telling, step.rollout or other.rollout
    if step.subject == other.subject:
        related = apart <= policy.SAME_PROCESS and _related(step, other) and not rollout
        if related or apart <= _reach(step, other, escalated):
            return Tie.SAME_SUBJECT, clip(step.name, 80)
        return _thing(step, other) if either and not rollout else None
    if step.spray and other.spray and step.rule == other.rule and apart <= policy.SAME_THING:
        return (Tie.SAME_SPRAY,)
    if apart <= policy.AT_ONCE and ((scans(other) and step.network) or (scans(step) and other.network)):
        return (Tie.WITH_SCAN,)
    if rollout:
        return None
    if escalated and apart <= policy.SAME_HANDS and (found := _in_the_act(step, other)):
        return found
    return _across(step, other, escalated) if either else None


def _in_the_act(step: Step, other: Step) -> Found | None:
    """Within minutes of an escalated story, even a lesser step on another subject is hardly chance."""
    if step.account and step.account == other.account and not (step.roams or other.roams):
        return (Tie.SAME_ACCOUNT,)
    first_ever = step.new and other.new and step.seldom and other.seldom
    if first_ever and step.rule == other.rule and abs(step.start - other.start) <= policy.SAME_MOMENT:
        return (Tie.SAME_MOMENT,)
    return _thing(step, other) if step.hostile or other.hostile else None


def _across(step: Step, other: Step, escalated: bool) -> Found | None:
    """On different subjects, where at least one of the two is telling."""
    apart, both = step.gap(other), step.telling and other.telling
    if step.account and step.account == other.account:
        roams = step.roams or other.roams
        if (both or not roams) and apart <= (policy.ONE_SITTING if roams else policy.ONE_SPELL):
            return (Tie.SAME_ACCOUNT,)
    for arrival, origin in ((step, other), (other, step)):
        # Everybody signs in to the file server, so the arrival itself must be out of the ordinary.
        unusual = arrival.origin >= policy.ODD_BITS or arrival.floor == "escalate"
        moved = origin.subject in arrival.sources and unusual and origin.telling
        if moved and apart <= (policy.SAME_SUBJECT if both else policy.ONE_SITTING):
            return Tie.MOVE, clip(origin.name, 80), clip(arrival.name, 80)
    if (step.spray or other.spray) and step.rule == other.rule:
        return _thing(step, other)
    # Further apart, each needs its own containment. `echo` then tells one of the other.
    if both and (escalated or step.hostile or other.hostile) and apart <= policy.SAME_SUBJECT:
        return _thing(step, other)
    return None


def _reach(step: Step, other: Step, escalated: bool) -> float:
    """On one subject. The less two steps stand out, the likelier that chance brought them together."""
    if step.rollout or other.rollout:  # it reaches every host, whatever else is going on there
        return policy.AT_ONCE
    if step.telling and other.telling:
        return policy.AFTERMATH if escalated else policy.SAME_SUBJECT
    if escalated and other.telling and step.seldom:
        return policy.AFTERMATH
    if step.subject == step.account or step.telling or other.telling:
        return policy.ONE_SPELL
    return policy.ONE_SITTING


def _thing(step: Step, other: Step) -> Found | None:
    if step.gap(other) <= policy.SAME_THING:
        for thing in step.things:
            if thing in other.things:
                return Tie.RARE_THING, clip(thing, 90)
    return None


def echo(step: Step, other: Step) -> str:
    """What a step has in common with one of an escalated story that it does not join."""
    thing = next((thing for thing in step.things if thing in other.things), None)
    if thing and step.telling and other.telling and step.gap(other) <= policy.SAME_THING:
        return f"It shares the rare {clip(thing, 90)} with an escalated story on {clip(other.name, 80)}."
    return ""


def _quiet(step: Step, other: Step, disposition: str) -> Found | None:
    """Such a step adds no weight. It is there so that the analyst sees all that happened."""
    if other.rollout:
        return None
    escalated, here = disposition == "escalate", step.subject == other.subject
    near_it = here or (step.rule == other.rule and other.telling)
    if (escalated or other.spray or other.broke_in) and near_it and (thing := _thing(step, other)):
        return thing
    if here:
        return _quiet_here(step, other, escalated)
    return _quiet_elsewhere(step, other) if escalated and other.telling else None


def _quiet_here(step: Step, other: Step, escalated: bool) -> Found | None:
    apart = step.gap(other)
    if apart <= policy.SAME_PROCESS and _related(step, other):
        return (Tie.PROCESS_TREE,)
    if apart <= policy.AT_ONCE and step.seldom and not other.young:
        return Tie.SELDOM_WITH, clip(step.name, 80)
    if not (escalated and other.telling):
        return None
    if apart <= policy.SAME_HANDS and step.actor and step.actor == other.actor:
        return Tie.SAME_ACTOR, clip(step.actor, 80), clip(step.name, 80)
    if apart <= policy.ONE_SITTING and (step.new or step.signals):
        return Tie.NOT_ROUTINE, clip(step.name, 80)
    if apart <= policy.AT_ONCE and step.swollen:
        return (Tie.LARGER,)
    if step.failed and step.actor and step.actor != other.actor:  # somebody else's knock at the door
        return None
    if other.start - policy.AT_ONCE <= step.end and apart <= policy.AFTERMATH:
        if step.seldom:
            return Tie.SELDOM_AFTER, clip(step.name, 80)
        if step.grave and other.floor == "escalate":
            return (Tie.NEXT_STEP,)
    return None


def _quiet_elsewhere(step: Step, other: Step) -> Found | None:
    apart = step.gap(other)
    if step.account and step.account == other.account and apart <= policy.SAME_HANDS:
        if other.subject in step.sources or step.subject in other.sources:
            return (Tie.ACCOUNT_AND_HOST,)
        return None if other.roams else (Tie.SAME_ACCOUNT,)
    reach = policy.AFTER_A_FLOOD if other.flood else policy.AT_ONCE
    if scans(other) and step.network and step.seldom and apart <= reach:
        return (Tie.SELDOM_WITH_SCAN,)
    return None


def _related(step: Step, other: Step) -> bool:
    """One process, or a parent and its child. Siblings are not: the desktop starts everything."""
    mine = set(step.processes)
    return bool(
        mine.intersection(other.processes)
        or mine.intersection(other.parents)
        or (other.parents and set(step.parents).intersection(other.processes))
    )
