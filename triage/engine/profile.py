"""What an episode remembers of its alerts. Every part is bounded, however many alerts there are."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Any

from triage.engine.signals import BY_NAME, Content, Signal, signals_of, tactics_in_title
from triage.engine.words import clip

MOST_SHAPES = 20
MOST_ENTITIES = 40
MOST_TECHNIQUES = 20
MOST_SOURCES = 10
MOST_ORIGINS = 20
MOST_PROCESSES = 10


@dataclass(slots=True)
class Profile:
    sample: str = ""  # the first alert's message
    shapes: dict[str, str] = field(default_factory=dict)  # each with an example
    more_shapes: bool = False  # there were more than are kept
    commands: bool = False  # the shapes include command lines
    signals: dict[str, str] = field(default_factory=dict)  # each with an excerpt
    techniques: list[str] = field(default_factory=list)
    tactics: list[str] = field(default_factory=list)
    entities: list[list[str]] = field(default_factory=list)  # kind and value
    succeeded: int = 0
    failed: int = 0
    copy_of: str = ""  # only in episodes from before `title`
    title: str = ""  # of its first alert, where the rule's is generic or quotes one occasion
    sensor: str = ""
    behaviours: list[list[str]] = field(default_factory=list)  # each the parts of a Behaviour
    origins: list[list[str]] = field(default_factory=list)  # facet and value
    sign_in: bool = False  # its alerts are about signing in from those
    processes: list[str] = field(default_factory=list)  # ids
    parents: list[str] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)  # the known hosts that its alerts came from
    posture: bool = False  # its alerts report a state, not something done
    updates: int = 0  # how often a vendor has changed one of its alerts
    # When it last happened again after its case was resolved, and when that became known.
    recurred: list[float] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return dict(compress(zip(self.__slots__, values := _values(self), strict=True), values))

    def add_shape(self, shape: str, example: str) -> None:
        if shape in self.shapes:
            return
        if len(self.shapes) < MOST_SHAPES:
            self.shapes[shape] = clip(example, 300)
        else:
            self.more_shapes = True

    def add_signals_of(self, alert: Content) -> tuple[str, ...]:
        return self.note_signals(signals_of(alert))

    def note_signals(self, shown: dict[str, str]) -> tuple[str, ...]:
        """Each signal is shown by the first alert that has it. Returns the names of these."""
        for name, excerpt in shown.items():
            self.signals.setdefault(name, excerpt)
        return tuple(shown)

    def has_room_for(self, signals: tuple[str, ...]) -> bool:
        """For another behaviour. Some is kept for those that show a signal."""
        return len(self.behaviours) < (MOST_SHAPES + 10 if signals else MOST_SHAPES)

    def add_process(self, process: str | None, parent: str | None) -> None:
        _add(self.processes, process, MOST_PROCESSES)
        _add(self.parents, parent, MOST_PROCESSES)

    def add_origin(self, origin: list[str]) -> None:
        _add(self.origins, origin, MOST_ORIGINS)

    def add_entity(self, kind: str, value: str) -> None:
        entity = [kind, value.lower()[:400]]
        # Half the room is kept from URLs and files, of which a scan names thousands.
        room = MOST_ENTITIES // 2 if kind in ("url", "file") else MOST_ENTITIES
        if len(self.entities) < room and entity not in self.entities:
            self.entities.append(entity)

    def add_source(self, host: int) -> None:
        _add(self.sources, host, MOST_SOURCES)

    def named(self, kind: str) -> list[str]:
        return [value for its_kind, value in self.entities if its_kind == kind]

    def known_signals(self, strong: bool) -> list[Signal]:
        return _known(self.signals, strong)

    def likely_tactics(self, title: str) -> list[str]:
        return list(likely_tactics(title, tuple(self.signals), tuple(self.tactics)))


_values = attrgetter(*Profile.__slots__)


def _add(kept: list[Any], value: object, most: int) -> None:
    if value and len(kept) < most and value not in kept:
        kept.append(value)


def _known(names: Collection[str], strong: bool) -> list[Signal]:
    known = (BY_NAME[name] for name in names if name in BY_NAME)
    return sorted(
        (signal for signal in known if signal.strong == strong), key=lambda signal: -signal.strength
    )


@lru_cache(4096)
def likely_tactics(title: str, signals: tuple[str, ...], tags: tuple[str, ...]) -> tuple[str, ...]:
    """What the payload shows, else what the title says, else the rule's tags, which are broad."""
    shown = [signal.tactic for signal in _known(signals, True) or _known(signals, False)]
    return tuple(dict.fromkeys(shown or tactics_in_title(title) or tags))
