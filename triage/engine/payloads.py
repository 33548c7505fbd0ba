"""What each kind of ledger entry holds beside its text.

They are plain dictionaries at run time. Their keys are hashed, so a stored key is never renamed, and
one that older ledgers lack is never required. `Ledger.append` says which role writes which.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

Status = Literal["found", "empty", "failed"]
Facts = Mapping[str, Any]  # each probe and source has its own; they are shown, and given to the model


class Link(TypedDict):
    text: str
    name: str  # of one of our own routes
    args: Sequence[Any]


class Chunk(TypedDict):
    marker: str
    document_id: str
    title: str
    chunk: int
    chunk_id: int


class Context(TypedDict, total=False):
    """What any source of context may say."""

    marks: Sequence[str]
    facts: Facts
    links: Sequence[Link]
    requires: Sequence[str]  # probes that must run before a dismissal
    unmet: Sequence[str]  # evidence that a skill demands, and that is missing
    paused: bool
    status: Literal["failed"]


class Episode(Context):
    """Opens an investigation."""

    episode: int
    as_of: float
    because: str


class EstateRecord(Context, total=False):
    record: int
    records: Sequence[int]


class Internet(Context, total=False):
    exposed_since: float
    address: str
    related: Sequence[int]  # episodes


class Memory(Context):
    statement: int
    revision: int | None
    expires: str


class Shown(TypedDict, total=False):
    faced: Sequence[str]  # written by `shown`, and read as `Entry.evidence_shown`


def shown(sources: Sequence[str]) -> Shown:
    """The sources of outside evidence that an analyst had seen when giving a verdict."""
    return {"faced": sources}


class Prior(Context, Shown):
    feedback: int
    overrules: bool
    judged_episode: int
    expires: str


class Runbooks(Context):
    chunks: Sequence[Chunk]
    refused: int


class Skill(Context):
    skill: str
    version: int


class StoryOutcome(Context):
    """A story's judgement, as told to one of its episodes."""

    judged: str
    chance: float
    score: float
    young: NotRequired[bool]
    by_model: NotRequired[bool]  # a reading closed it


class Story(Context):
    """Opens a story's judgement."""

    story: int
    episodes: Sequence[int]
    weights: str
    review_at: float
    escalate_at: float


class Bound(Context, total=False):
    """Bounds a story's disposition, whatever it weighs."""

    floor: str
    debate: int  # the case debate that raised it
    young: bool
    rollout: bool


class Reading(Context):
    """A model's odds on a story, with all that the audit needs to weigh them again."""

    model: str
    digest: str
    prompts: int
    odds: float  # the log of the odds of an attack
    exact: bool  # else the server gave only a word
    weight: float
    base: float  # the odds that add nothing
    raises_above: float
    may: str
    grant: int | None
    guarded: str  # why it may take nothing away, if so
    about: int  # the story's gist when it was read
    only_to_review: NotRequired[bool]  # it may raise the story into the queue, but not escalate it
    added: NotRequired[float]


class ModelFailed(Context):
    failure: str


class Prediction(TypedDict):
    probe: str
    gain: float
    expects: str


class Outlook(TypedDict, total=False):
    p_attack: float
    next: Prediction


class Start(Outlook):
    """The controller's first entry."""

    tables: str
    hints: Sequence[str]


class ProbeNotes(Outlook, total=False):
    """What the controller, or a story's weights, made of a result."""

    uncounted: Literal["conflict", "repeat"]
    reset: bool
    weight: float
    added: float


class Probe(ProbeNotes):
    probe: str
    status: Status
    arguments: NotRequired[Mapping[str, Any]]
    outcome: NotRequired[str]
    marks: NotRequired[Sequence[str]]
    facts: NotRequired[Facts]


class Request(TypedDict, total=False):
    """An analyst asks for a probe, or an interrupted debate begins again."""

    attempt: int


class Turn(TypedDict):
    cast: str  # written by `turn`, and read as `Entry.author`
    round: int


def turn(author: str, round_: int) -> Turn:
    return {"cast": author, "round": round_}


class Move(Turn):
    cites: Sequence[str]
    invented: NotRequired[Sequence[str]]
    ungrounded: NotRequired[Sequence[str]]


class Thesis(Move):
    stance: Literal["attack", "benign"]
    confidence: float
    hypothesis: NotRequired[str]


class Challenge(Move):
    type: Literal["contradiction", "gap", "none"]
    strength: float
    probe: NotRequired[str]


class Directive(Move):
    probe: NotRequired[str]


class Verdict(Move):
    stance: Literal["attack", "benign", "undecided"]


class Trust(TypedDict, total=False):
    """How far a model was trusted."""

    standing: str
    shadow: str  # the disposition, had it held a grant


class DecisionNotes(Trust, total=False):
    p_attack: float
    hypothesis: str
    beliefs: Mapping[str, float]
    score: float  # a story's
    authority: str  # only after a model's debate
    prompts: int


class Decision(DecisionNotes):
    """The gate's verdict."""

    disposition: str
    rule: str
    cites: Sequence[str]
    gate: int  # the version of the policy
