"""An investigated episode as a step of a story: what it weighs, and what links it to others."""

import re
from math import sqrt

from triage.engine import policy
from triage.engine.behaviour import NOTHING
from triage.engine.gate import Decision, clearances
from triage.engine.ledger import Ledger
from triage.engine.policy import Mark
from triage.engine.profile import Profile
from triage.engine.signals import BY_NAME, tactics_in_title
from triage.engine.stories.step import Step
from triage.engine.words import DAY, clip
from triage.evidence import burst, guessing, spread
from triage.evidence.past import busy_hour
from triage.evidence.subject import Subject
from triage.fields.network import is_internal

# Under these of the gate's rules an episode is open to its story's judgement. The others set a floor.
OPEN = ("benign_evidence", "unexplained", "paused", "story")
SETTLED = ("cleared", "digest", "known_scanning", "posture")  # no story's business
LINKING = frozenset({"domain", "mailbox", "url", "file", "hash"})
SYSTEM_FOLDER = re.compile(
    r"[a-z]:\\(?:windows\\(?:system32|syswow64|microsoft\.net)\\|windows\\explorer|program files)"
    r"|/(?:usr|s?bin|etc)/"
)


def quiet(subject: Subject) -> Step:
    """All that is needed to tell whether a story takes it in."""
    step, standing = outline(subject, False), subject.oddness.oddest
    step.behaviour, step.new = standing.behaviour, standing.new
    step.seldom = standing.rule_days < policy.SELDOM and subject.rare and not subject.everyday
    size = burst.hourly_size(subject)
    step.swollen = size >= 4 and size >= 2 * busy_hour(subject.past_hours)
    return step


def outline(subject: Subject, odd: bool) -> Step:
    """The same without reading its history, supposing that it is odd in every way, or in none."""
    profile = subject.profile
    step = Step(
        subject.id,
        subject.host_id,
        subject.host,
        subject.rule_id,
        clip(subject.heading, 200),
        subject.start,
        subject.end,
        subject.alerts,
        NOTHING,
        subject.account_id,
        subject.actor,
    )
    # Not as keywords, each of which would be sought among forty parameters.
    step.shapes, step.severity, step.sensor = len(profile.shapes), subject.severity, profile.sensor
    step.new = step.seldom = step.swollen = odd
    if profile.signals:
        step.signals = {name: BY_NAME[name].strength for name in profile.signals if name in BY_NAME}
    step.tactic = subject.tactics[0] if 0 < len(subject.tactics) <= 2 or subject.signals else ""
    step.failed = profile.failed >= subject.alerts
    step.sources, step.processes, step.parents = profile.sources, profile.processes, profile.parents
    step.things = _things(profile)
    step.network = not (subject.account_id or subject.on_endpoint)
    step.grave = not (profile.failed or profile.commands) and policy.is_grave(
        tactics_in_title(subject.heading)
    )
    return step


def _things(profile: Profile) -> list[str]:
    """Every host has the system's files, and an inside address is a host's, which links by itself."""
    things, system = [], False
    for kind, value in profile.entities:
        if kind == "file" and SYSTEM_FOLDER.match(value):
            system = True
        elif kind in LINKING or (kind == "address" and not is_internal(value)):
            things.append(f"{kind} {value}")
    return [thing for thing in things if not thing.startswith("hash ")] if system else things


def weighed(subject: Subject, ledger: Ledger, own: Decision) -> Step | None:
    """`own` is what the gate makes of the ledger before any story is heard of."""
    if own.rule in SETTLED or (own.rule == "paused" and clearances(ledger.entries)):
        return None
    step, oddness = quiet(subject), subject.oddness
    standing, tried = oddness.oddest, guessing.of(subject)
    if own.rule not in OPEN and own.disposition != "dismiss":
        step.floor, step.because = own.disposition, own.text
    step.young = subject.young
    step.odd, step.why_odd = round(oddness.bits, 2), oddness.sentence
    step.new = standing.new and not oddness.habitual
    step.new_rule = step.new and not (standing.rule_days or step.young)
    # What an account does every day is not routine when it comes from somewhere very odd.
    elsewhere = min(1, oddness.origin_bits / policy.ODD_BITS - 1) if subject.host_id == step.account else 0
    step.rarity = round(max(_rarity(subject), 0 if step.failed else elsewhere), 3)
    if standing.stranger >= 1 and subject.past.was_known(subject.host_id, subject.start - policy.NEWBORN):
        step.stranger = round(standing.stranger, 2)
    if oddness.new_origins:
        step.origin, step.why_origin = (
            round(oddness.origin_bits, 2),
            oddness.origin_sentence(subject.account_name),
        )
        if step.failed:  # anybody can try
            step.origin = round(step.origin / 2, 2)
    if step.signals:
        _weigh_signals(subject, step)
    step.flood = "flood" in [entry.data.get("outcome") for entry in ledger.entries]
    step.spray, step.broke_in = tried.accounts, bool(tried.failures)
    got_in = subject.profile.sign_in and not step.failed
    serious = subject.serious or step.floor or step.spray or got_in
    step.minor = step.network and bool(standing.rule_days) and not serious
    step.weighs = bool(step.floor or step.broke_in) or (
        _stands_out(subject, step, own) and not _vouched_for(subject, ledger)
    )
    if step.weighs:
        weigh_links(subject, step)
        if tried.accounts or tried.failures:
            step.things = list(dict.fromkeys([f"address {tried.source}", *step.things]))
    return step


def _weigh_signals(subject: Subject, step: Step) -> None:
    rarity_of = subject.oddness.signal_rarity
    step.shown = {name: round(sqrt(step.rarity) * rarity_of(name), 3) for name in step.signals}
    for name, rarity in step.shown.items():
        unheard_of = step.signals[name] >= policy.STRONG and rarity >= policy.UNHEARD_OF
        if unheard_of and not (step.floor or step.failed or step.young):
            step.floor, step.because = (
                "review",
                f"{BY_NAME[name].sentence} This estate has not seen that lately.",
            )


def _vouched_for(subject: Subject, ledger: Ledger) -> bool:
    return any(Mark.BENIGN in entry.marks for entry in ledger.of("context")) or spread.waking_up(subject) > 0


def weigh_links(subject: Subject, step: Step) -> None:
    """Only what is rare links a step that weighs."""
    subject.followed += [thing.partition(" ")[2] for thing in step.things if thing.startswith("address ")]
    step.things = [thing for thing in step.things if subject.past.is_rare(thing, subject.start)]
    if step.account:  # an administrator's or a service's is everywhere all day
        step.roams = subject.past.hosts_of(step.account, subject.start // DAY * DAY) > policy.FEW_SUBJECTS
    spreading = subject.oddness.newcomers >= policy.ROLLOUT_SUBJECTS
    suspect = step.floor == "escalate" or step.origin >= policy.ODD_BITS
    step.rollout = spreading and not suspect and (subject.on_endpoint or step.network)


def _rarity(subject: Subject) -> float:
    """More commands than an episode keeps may hide a signal among the rest, so it is not discounted."""
    oddness, profile = subject.oddness, subject.profile
    if profile.signals:
        counted = ",".join([standing.behaviour.signals for standing in oddness.standings]).split(",")
        if any(signal.name not in counted for signal in subject.signals):
            return 1
    return oddness.rarity(oddness.oddest) if profile.behaviours else 1


def _stands_out(subject: Subject, step: Step, own: Decision) -> bool:
    oddness = subject.oddness
    if own.rule == "unexplained" or step.origin >= policy.ODD_BITS or step.stranger >= policy.ODD_BITS:
        return True
    if (step.signals or subject.severe) and step.rarity >= policy.TELLING_RARITY:
        return True
    if step.shown and any(
        step.signals[name] * rarity >= 2 * policy.TELLING_RARITY for name, rarity in step.shown.items()
    ):
        return True
    usual = oddness.established or subject.young or oddness.ever_changing
    return (step.odd >= policy.ODD_BITS or not usual) and not oddness.habitual
