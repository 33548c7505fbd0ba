"""Whether two kept episodes belong to one story."""

from collections.abc import Callable
from dataclasses import dataclass

from triage.engine.profile import Profile
from triage.engine.words import HOUR, MINUTE, clip, duration

BRIDGE = 4 * HOUR
TOGETHER = 2 * MINUTE
GRAVE_TACTICS = frozenset(
    {"privilege-escalation", "credential-access", "exfiltration", "impact", "command-and-control"}
)
# Every machine has these, so sharing one means nothing.
EVERYWHERE = frozenset(
    [
        "root",
        "system",
        "administrator",
        "admin",
        "guest",
        "nobody",
        "www-data",
        "apache",
        "nginx",
        "daemon",
        "anonymous",
        "-",
        "127.0.0.1",
        "::1",
        "0.0.0.0",
        "::",
        "255.255.255.255",
        "localhost",
    ]
) | {"local service", "network service", "anonymous logon"}
LINKING_KINDS = ("user", "address", "host", "domain", "hash", "mailbox")

Entity = tuple[str, str]


@dataclass(slots=True)
class Kept:
    id: int
    host: int
    host_name: str
    rule: int
    actor: str
    start: float
    end: float
    entities: frozenset[Entity]
    # A minor episode was kept for being new or for its neighbours. It never joins two cases together.
    serious: bool
    case: int | None = None


def is_serious(disposition: str, severity: str, profile: Profile, title: str) -> bool:
    if disposition == "escalate" or profile.signals:
        return True
    # A rule that lists many tactics, as one for any sign-in does, tells nothing by one of them.
    tactics = profile.likely_tactics(title)
    grave = bool(tactics) and GRAVE_TACTICS.issuperset(tactics) and not profile.failed
    return not profile.copy_of and (severity in ("high", "critical") or grave)


def linking_entities(profile: Profile, own: frozenset[Entity]) -> frozenset[Entity]:
    """`own` holds the host's names and addresses, by which other hosts' alerts name it."""
    # Each of many hosts has the same program, so its hash links only where an attack was seen in it.
    kinds = [kind for kind in LINKING_KINDS if kind != "hash" or not profile.commands]
    named = {
        (kind, value.rpartition("\\")[2] if kind == "user" else value)
        for kind, value in profile.entities
        if kind in kinds
    }
    return frozenset(entity for entity in named | own if entity[1] not in EVERYWHERE)


def gap(one: Kept, other: Kept) -> float:
    return max(0, one.start - other.end, other.start - one.end)


def reason(one: Kept, other: Kept, is_hub: Callable[[Entity], bool]) -> str | None:
    """Why they are linked, for an analyst. A hub is an entity that everything touches."""
    apart = gap(one, other)
    if apart > BRIDGE:
        return None
    timing = f"{duration(apart)} apart" if apart else "at the same time"
    if one.host == other.host:
        return f"On {one.host_name} like episode {other.id}, {timing}."
    for entity in sorted(one.entities & other.entities):
        if not is_hub(entity):
            return f"Shares the {entity[0]} {clip(entity[1], 80)} with episode {other.id}, {timing}."
    if one.rule == other.rule and one.actor == other.actor and abs(one.start - other.start) <= TOGETHER:
        if one.actor.rpartition("\\")[2] not in EVERYWHERE and (
            one.actor or not one.serious or abs(one.start - other.start) <= 30
        ):
            return f"The same rule fired on {other.host_name} at the same moment, in episode {other.id}."
    return None
