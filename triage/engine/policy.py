"""Every threshold that a verdict depends on, what each finding means to the gate, and what is serious.

Each verdict names VERSION. A change to `gate`, or to how `stories.judging` adds up, takes a new version,
and the old rules move to `past_gates`, since the audit checks a ledger by the version that made it.
The other values here only shape what goes into a ledger.
"""

from collections.abc import Collection
from enum import StrEnum

from triage.engine.words import DAY, HOUR, MINUTE

VERSION = 2


class Mark(StrEnum):
    """What an entry means to the gate, whatever the probabilities say."""

    DANGER = "danger"  # direct evidence of an attack
    ESCALATE = "escalate"  # the organisation's own rule asks for escalation
    INSTRUCTION = "instruction"  # the alert tries to instruct the model
    UNUSUAL = "unusual"  # the episode itself departs from its past
    KEEP = "hold"  # forbids dismissal
    BENIGN = "benign"  # affirmative benign evidence
    CLEARED = "cleared"  # a person judged this very activity benign
    DIGEST = "digest"  # failed attempts from the internet on an exposed host
    EXPECTED = "expected"  # a person cleared such attempts in an earlier digest
    POSTURE = "posture"  # a state, not something that was done


class Means:
    """Probes and sources of context say what they found. This says what follows from it."""

    DECISIVE_SIGNAL = (Mark.DANGER,)
    FLOOD = (Mark.DANGER, Mark.UNUSUAL)
    LISTED_INDICATOR = (Mark.DANGER,)
    ATTEMPT_GOT_FURTHER = (Mark.DANGER,)
    HOSTILE_EVENT = (Mark.DANGER, Mark.UNUSUAL)

    SKILL_ESCALATES = (Mark.ESCALATE,)
    ATTEMPTS_FOLLOWED_UP = (Mark.ESCALATE,)
    ATTEMPTS_FROM_INSIDE = (Mark.ESCALATE,)

    INSTRUCTS_A_MODEL = (Mark.INSTRUCTION,)
    SWELLING = (Mark.KEEP, Mark.UNUSUAL)
    SPRAY = (Mark.KEEP, Mark.UNUSUAL)
    NEVER_RESTS = (Mark.KEEP,)
    DOUBTFUL_INDICATOR = (Mark.KEEP,)
    ESCALATED_BEFORE = (Mark.KEEP,)
    JUDGED_AN_ATTACK = (Mark.KEEP,)
    RECURRED = (Mark.KEEP,)
    SKILL_UNMET = (Mark.KEEP,)
    SCAN_OUT_OF_BOUNDS = (Mark.KEEP,)
    DOUBTFUL_EVENT = (Mark.KEEP, Mark.UNUSUAL)
    CRITICAL_AND_LOCAL = (Mark.KEEP, Mark.UNUSUAL)

    ODD = (Mark.UNUSUAL,)

    HABIT = (Mark.BENIGN,)
    ESTABLISHED = (Mark.BENIGN,)
    WAKING_UP = (Mark.BENIGN,)
    LIGHT_STORY = (Mark.BENIGN,)
    PLANNED = (Mark.BENIGN,)
    VOUCHED_FOR = (Mark.BENIGN,)
    UPKEEP = (Mark.BENIGN,)

    JUDGED_BENIGN = (Mark.CLEARED,)
    AUTHORISED_SCAN = (Mark.CLEARED,)
    INTERNET_NOISE = (Mark.DIGEST,)
    DIGEST_CLEARED = (Mark.EXPECTED,)
    POSTURE = (Mark.POSTURE,)


# The gate
DIRECT_EVIDENCE_CHANCE = 0.8  # the least that is reported with direct evidence, which no weight counts
SETTLED_AT = 0.8  # the controller stops probing here
# Direct evidence from beyond the alerts, which a repeat may have although what was cleared did not.
OUTSIDE_EVIDENCE = ("indicators", "exposure", "origin")

# The confidence of a feed's indicator, from 0 to 100. One that states none is taken at its word.
CONFIDENT, CREDIBLE = 50, 30  # from here a hit escalates; from here it is kept

# Episodes
QUIET = 10 * MINUTE  # ends an episode
LONGEST = DAY
SETTLE = 2 * MINUTE  # an episode is judged as of a little after its end, so what came with it is in view

# Content
WEAK, STRONG, DECISIVE = 1, 2, 3  # a signal's strength
SEVERITY_WEIGHT = {"low": 0.1, "medium": 0.4, "high": 0.8, "critical": 1.0}
SEVERE = ("high", "critical")
GRAVE_TACTICS = frozenset(
    {"privilege-escalation", "credential-access", "exfiltration", "impact", "command-and-control"}
)

# A subject's own habit
MEMORY = 30 * DAY
YOUNG = DAY  # an estate watched for less has no history to be odd against
FAMILIAR_AFTER = HOUR
SWEEP = 5 * MINUTE  # hosts that come to a rule within it were all touched by one thing
RARE_HOURS = 10
VARIED_HOURS = 5  # of new paths or names; after these, one more tells nothing
RESTLESS_HOURS, RESTLESS_ALERTS = 22, 10  # of 24, and in each

# Prevalence, in subject-days
VOCABULARY = 3  # a word seen on fewer is masked
ESTABLISHED = 5
ESTABLISHED_ON = 3  # subjects, unless this one is among them
ESTABLISHED_AFTER = 6 * HOUR  # or a rollout just before midnight would be history just after
HALF_KNOWN = 3  # a behaviour seen on so many carries half the weight of its content
TELLING_RARITY = 0.25  # a signal or a high severity weighs while its behaviour is at least this rare
HOSTILE, UNHEARD_OF = (
    0.3,
    0.75,
)  # how much a strong signal must count to be called hostile, and to keep its step
ENOUGH_TO_COMPARE = 10
COMMON_ORIGIN = 4  # accounts; an office's address or browser is nobody's own
ODD_BITS = 4.0  # one in sixteen
NEW_BITS = 2.5  # the same, for what the estate has never seen
MOST_BITS = 12.0
ROLLOUT_SUBJECTS = 3  # others that began doing the same
ALIKE = 0.6  # the share of their words that two runs of one new thing have in common
SAME_WORDS = 0.85
MOST_WORD_BITS = 4.0  # words this surprising make a familiar program count as new
SELDOM = 20  # a rule on fewer is no everyday one
NEWBORN = 2 * DAY  # everything is new on a subject first seen so lately
RARE_THING = 3  # earlier subject-days; a file, domain or address seen on more links nothing
FEW_SUBJECTS = 5  # nor does one that has just turned up on more

# Volume
FLOOD_ALERTS, SURE_FLOOD_ALERTS = 100, 300
FLOOD_A_MINUTE = 60  # faster than people work
FLOOD_TIMES = 10  # a busy hour
SPRAY_ACCOUNTS = 5
SPRAY_WITHIN = 3 * DAY
SLIPS = 5  # fewer failures than this before a success are typing mistakes
CROWD = 25  # public addresses in a day, which show that a host is exposed
GATEWAY = 20  # accounts that got in from one address in a day, which show that it is shared
ANSWERS_DAILY = 2  # earlier days on which a host answered the same kind of request
ADDRESS_MEMORY = 7 * DAY
FOLLOWS_WITHIN = DAY  # of failed attempts from the internet

# How far apart two steps of one story may be
TELLING = 6.0  # the heft from which a step reaches far; lesser ones would chain a whole office together
DIRECT_HEFT = 50  # puts a step with direct evidence before all others
SAME_MOMENT = 30
AT_ONCE = 2 * MINUTE
SAME_HANDS = 5 * MINUTE
SAME_PROCESS = HOUR
ONE_SITTING = 20 * MINUTE
ONE_SPELL = 3 * HOUR
SAME_SUBJECT = 8 * HOUR
AFTER_A_FLOOD = HOUR
AFTERMATH = 12 * HOUR  # how long an escalation bears on its subject
SAME_THING = 3 * DAY
MOST_STEPS = 60  # that a story weighs; the rest belong to it and add nothing

# The queue. A story's score is the log of its odds, less a constant that depends on the estate's noise.
CASES_A_DAY = 5.0
LOOKS_BACK = 7 * DAY
LOWEST_REVIEW, HIGHEST_REVIEW = 0.0, 8.0
ESCALATION_MARGIN = 2.0
LOWEST_ESCALATION = 3.0
LIKE_CLEARED = (1.0, 1.5)  # added to the review threshold once one, or more, like stories were called benign
ROOM_IN_THE_QUEUE = 3.0  # off the lowest review threshold, for a severe rule that is new to the estate
FIRST_DAY_ESCALATION = 7.0
SETTLING = 2 * DAY
# An asset's criticality moves a case this share of the way to the top, or the bottom, of its disposition.
CRITICALITY = {"critical": 0.5, "high": 0.25, "medium": 0.0, "": 0.0, "low": -0.25}
URGENCIES = {"review": (0.0, 2.0), "escalate": (2.0, 6.0)}

# A model's readings
READ_WITHIN = 2.0  # a story that is this near to review, or beyond it, is read
MOST_FROM_A_READING = 4.0

# Priors
FAR_LARGER = 5
SMALL_BURST = 10  # alerts; no burst this small is far larger than another
VARIED_SHAPES = 5  # paths or names; where this many were cleared, one more tells nothing
PRIOR_DAYS = 30
RECURS = 3  # episodes of a signature, or hosts that do the same, before the baseline offers them
MOST_GROWTH = 0.5  # of a cell of the tables, by feedback
ATTACK_LIFT, BENIGN_LIFT = 3, 1  # feedback can at most quadruple a rule's odds of attack, or halve them
HALF_WAY = 5  # signatures that take a rule's odds half way to those limits


def is_grave(tactics: Collection[str]) -> bool:
    """A rule that lists many tactics, as one for any sign-in does, tells nothing by one of them."""
    return bool(tactics) and GRAVE_TACTICS.issuperset(tactics)


def is_serious(signals: Collection[str], severity: str, tactics: Collection[str], failed: bool) -> bool:
    """Whether alerts by themselves are more than a curiosity."""
    return bool(signals) or severity in SEVERE or (is_grave(tactics) and not failed)
