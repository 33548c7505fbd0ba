"""What an episode did, in just enough detail to tell whether another one repeats it."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.engine.profile import Profile
from triage.engine.words import HOUR, count
from triage.evidence.subject import Subject
from triage.models import Episode
from triage.store.grouping import RANK

FAR_LARGER = 5
SMALL = 10  # alerts; no burst this small is far larger than another
VARIED = 5  # paths or names; where this many were cleared, one more tells nothing


@dataclass(slots=True)
class Deed:
    start: float
    alerts: int
    hourly: float
    severity: int
    shapes: list[str]
    more_shapes: bool
    commands: bool
    signals: list[str]
    succeeded: bool

    @classmethod
    def of(cls, episode: Episode | Subject) -> "Deed":
        if isinstance(episode, Subject):
            profile, alerts = episode.profile, episode.alerts
        else:
            profile, alerts = Profile(**episode.profile), episode.alert_count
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
        )

    @classmethod
    def union(cls, deeds: Sequence["Deed"]) -> "Deed":
        return cls(
            max(deed.start for deed in deeds),
            max(deed.alerts for deed in deeds),
            max(deed.hourly for deed in deeds),
            max(deed.severity for deed in deeds),
            sorted({shape for deed in deeds for shape in deed.shapes}),
            any(deed.more_shapes for deed in deeds),
            any(deed.commands for deed in deeds),
            sorted({signal for deed in deeds for signal in deed.signals}),
            any(deed.succeeded for deed in deeds),
        )

    def overlaps(self, other: "Deed") -> bool:
        """Only two known sets of commands with nothing in common are surely different activities."""
        known = self.commands and other.commands and not (self.more_shapes or other.more_shapes)
        return not known or not set(self.shapes).isdisjoint(other.shapes)

    def dwarfs(self, other: "Deed") -> bool:
        grown = self.alerts >= FAR_LARGER * other.alerts or self.hourly >= FAR_LARGER * other.hourly
        return grown and self.alerts >= SMALL

    def beyond(self, cleared: "Deed") -> str:
        """Why this is no repeat of what was cleared; empty if it is one."""
        if self.more_shapes or not set(self.shapes) <= set(cleared.shapes):
            if self.commands:
                return "the command line is different"
            if not cleared.more_shapes and (self.more_shapes or len(cleared.shapes) < VARIED):
                return "the path or name is different"
        if self.dwarfs(cleared):
            return f"this burst is far larger than the {count(cleared.alerts, 'alert')} judged then"
        if not set(self.signals) <= set(cleared.signals):
            return "the alerts' text shows something that it did not then"
        if self.severity > cleared.severity:
            return "the sensor rates it higher"
        if self.succeeded and not cleared.succeeded:
            return "this time it succeeded"
        return ""
