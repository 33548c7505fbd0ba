"""What an episode did, in just enough detail to tell whether another one repeats it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter

from triage.engine.behaviour import Behaviour, source_of
from triage.engine.policy import FAR_LARGER, SMALL_BURST, VARIED_SHAPES
from triage.engine.profile import MOST_ORIGINS, MOST_SHAPES, Profile
from triage.engine.shapes import shape
from triage.engine.words import HOUR, count
from triage.evidence.subject import Subject
from triage.learning import content
from triage.models import Episode
from triage.store.grouping import RANK


@dataclass(slots=True)
class Fingerprint:
    start: float
    alerts: int
    hourly: float
    severity: int
    shapes: list[str]
    more_shapes: bool
    commands: bool
    signals: list[str]
    succeeded: bool
    # One that an earlier release stored has none of the rest. None means unknown, and limits nothing.
    acts: list[str] | None = None  # each an operation with its parent and program
    origins: list[str] | None = None  # of its account, each a facet and its value
    behaviours: list[int] = field(default_factory=list)  # by which the estate finds it; see `content`
    changes: bool = False  # those are an operation's parameters, not commands or paths
    partial: bool = False  # it did more than an episode keeps
    quiet: bool = False  # it was in its case only for the analyst to see

    @classmethod
    def of(cls, episode: Episode | Subject, quiet: bool = False) -> "Fingerprint":
        if isinstance(episode, Subject):
            profile, alerts = episode.profile, episode.alerts
        else:
            profile, alerts = Profile(**episode.profile), episode.alert_count
        acts = sorted({_act(Behaviour(*parts)) for parts in profile.behaviours})
        origins = sorted({f"{f} {source_of(v) if f == 'address' else v}" for f, v in profile.origins})
        by_shape = content.is_told_by_shapes(profile, episode.host_id != episode.account_id)
        behaviours = content.keys(profile, by_shape)
        return cls(
            episode.start,
            alerts,
            alerts / max(1, (episode.end - episode.start) / HOUR),
            RANK.get(episode.severity, 0),
            sorted(profile.shapes),
            profile.more_shapes,
            profile.commands,
            sorted(profile.signals),
            bool(profile.succeeded),
            acts or None,
            origins if acts and episode.account_id else None,
            behaviours,
            bool(behaviours) and not by_shape,
            profile.more_shapes or len(profile.behaviours) >= MOST_SHAPES,
            quiet,
        )

    @classmethod
    def union(cls, fingerprints: Sequence["Fingerprint"]) -> "Fingerprint":
        return cls(
            max(fingerprint.start for fingerprint in fingerprints),
            max(fingerprint.alerts for fingerprint in fingerprints),
            max(fingerprint.hourly for fingerprint in fingerprints),
            max(fingerprint.severity for fingerprint in fingerprints),
            sorted({shape for fingerprint in fingerprints for shape in fingerprint.shapes}),
            any(fingerprint.more_shapes for fingerprint in fingerprints),
            any(fingerprint.commands for fingerprint in fingerprints),
            sorted({signal for fingerprint in fingerprints for signal in fingerprint.signals}),
            any(fingerprint.succeeded for fingerprint in fingerprints),
            _all_of(fingerprint.acts for fingerprint in fingerprints),
            _all_of(fingerprint.origins for fingerprint in fingerprints),
            sorted({each for fingerprint in fingerprints for each in fingerprint.behaviours}),
        )

    @property
    def gist(self) -> str:
        """The same for two that differ only in when they began."""
        return repr(_BUT_START(self))

    @property
    def addresses(self) -> set[str]:
        return {origin[8:] for origin in self.origins or () if origin.startswith("address ")}

    def does_as(self, other: "Fingerprint") -> bool:
        """False only where the two surely did different things, from wherever."""
        if self.commands and other.commands and not (self.more_shapes or other.more_shapes):
            return not set(self.shapes).isdisjoint(other.shapes)
        if not (self.acts and other.acts) or not set(self.acts).isdisjoint(other.acts):
            return True
        return not set(self.shapes).isdisjoint(other.shapes) and (self.commands or other.commands)

    def overlaps(self, other: "Fingerprint") -> bool:
        """Whether they may be one activity. With no command to go by, the address tells two hands apart."""
        if not self.does_as(other):
            return False
        mine, theirs = self.addresses, other.addresses
        return self.commands or not (mine and theirs) or not mine.isdisjoint(theirs)

    def dwarfs(self, other: "Fingerprint") -> bool:
        grown = self.alerts >= FAR_LARGER * other.alerts or self.hourly >= FAR_LARGER * other.hourly
        return grown and self.alerts >= SMALL_BURST

    def beyond(self, cleared: "Fingerprint") -> str:
        """Why this is no repeat of what was cleared for the same subject and actor; empty if it is one."""
        varied = cleared.more_shapes or (not self.more_shapes and len(cleared.shapes) >= VARIED_SHAPES)
        if why_not := self._exceeds(cleared, varied):
            return why_not
        if self.origins and cleared.origins is not None:
            if unjudged := sorted(set(self.origins).difference(cleared.origins)):
                return f"the account comes from another {unjudged[0].partition(' ')[0]}"
            if len(self.origins) >= MOST_ORIGINS:
                return "the account comes from too many places to compare"
        if self.changes and cleared.acts is not None and not set(self.behaviours) <= set(cleared.behaviours):
            return "the parameters are different"
        return ""

    def beyond_elsewhere(self, cleared: "Fingerprint") -> str:
        """The same for another subject or actor, where nothing that was done may differ."""
        if why_not := self._exceeds(cleared, varied=False):
            return why_not
        if self.partial or not set(self.behaviours) <= set(cleared.behaviours):
            return "it did something else as well"
        return ""

    def _exceeds(self, cleared: "Fingerprint", varied: bool) -> str:
        if self.more_shapes or not set(self.shapes) <= set(cleared.shapes):
            if self.commands:
                return "the command line is different"
            if not varied:
                return "the path or name is different"
        if self.dwarfs(cleared):
            return f"this burst is far larger than the {count(cleared.alerts, 'alert')} judged then"
        if not set(self.signals) <= set(cleared.signals):
            return "the alerts' text shows something that it did not then"
        if self.severity > cleared.severity:
            return "the sensor rates it higher"
        if self.succeeded and not cleared.succeeded:
            return "this time it succeeded"
        if self.acts and cleared.acts is not None and not set(self.acts) <= set(cleared.acts):
            return "the operation, the program or its parent is different"
        return ""


_BUT_START = attrgetter(*(each.name for each in fields(Fingerprint) if each.name != "start"))


def _act(done: Behaviour) -> str:
    programs = (shape(name, None) for name in (done.parent, done.program))
    return "\t".join((done.operation.removesuffix("(failed)").strip(), *programs))


def _all_of(parts: Iterable[list[str] | None]) -> list[str] | None:
    found: set[str] = set()
    for part in parts:
        if part is None:
            return None
        found.update(part)
    return sorted(found)
