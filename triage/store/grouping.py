"""Groups alerts into episodes, and notices when an episode has changed enough for another look."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from math import log10

from triage.due import Cause
from triage.engine.behaviour import Behaviour, origins, placed
from triage.engine.policy import LONGEST, QUIET
from triage.engine.profile import MOST_TECHNIQUES, Profile
from triage.engine.shapes import revealed, without_numbers
from triage.engine.signals import INSTRUCTION
from triage.engine.words import DAY, HOUR, clip
from triage.fields.limits import MAX_TEXT
from triage.fields.network import is_internal
from triage.fields.records import SEVERITIES, Alert, Prepared
from triage.store.preparing import behaviour_in, instruction_among, said_in, shape_in, signals_in

LOOPBACK = ("127.0.0.1", "::1")
SIGN_IN = re.compile(
    r"log(?:ged)?[ -]?[io]n|sign(?:ed)?[ -]?in|auth|password|credential|sshd|session\.start", re.IGNORECASE
)
RANK = {severity: rank for rank, severity in enumerate(SEVERITIES, 1)}


def actor_of(alert: Alert) -> str:
    """A failed attempt from outside is its address's doing, not that of the account that it guessed."""
    source = alert.src_ip
    guessed = (
        alert.succeeded is False
        and alert.user
        and source
        and source != alert.host_ip
        and not is_internal(source)
    )
    return ((source if guessed else alert.actor) or "").lower()[:255]


@lru_cache(4096)
def _is_sign_in(rule: str, operation: str | None, title: str | None) -> bool:
    return bool(SIGN_IN.search(f"{rule} {operation} {title}"))


def _is_mail(details: str) -> bool:
    return details.startswith("Sender=") or "\nSender=" in details


def _title(alert: Alert) -> str:
    if alert.title or alert.posture:
        return alert.title or ""
    if alert.operation and not alert.host and alert.operation not in alert.rule:  # one rule for a whole log
        return f"{alert.operation.rstrip('.')} ({alert.rule.rstrip('.')})"
    if "\\\\" in alert.rule and "\\" not in alert.rule.replace(
        "\\\\", ""
    ):  # Wazuh quotes paths still escaped
        return alert.rule.replace("\\\\", "\\")
    return alert.rule if without_numbers(alert.rule) != alert.rule else ""


@dataclass(slots=True)
class Run:
    """An episode while alerts are added to it."""

    id: int  # 0 until it is stored
    signature: int
    rule: int
    host: int
    actor: str
    start: float
    end: float
    alerts: int = 0
    severity: str = ""
    profile: Profile = field(default_factory=Profile)
    due_at: float | None = None
    due_because: str = ""
    account: int | None = field(default=None, kw_only=True)
    new_shapes: list[tuple[str, float]] = field(default_factory=list)
    # What was done and from where, each with its day and the first time on it.
    behaviours: dict[tuple[Behaviour, int], float] = field(default_factory=dict)
    origins: dict[tuple[str, str, int], float] = field(default_factory=dict)
    _unscanned: list[str] = field(default_factory=list)
    _done: tuple[object, ...] = ()
    _came: tuple[object, ...] = ()
    _said: tuple[object, ...] = ()
    _named: tuple[object, ...] = ()

    def takes(self, time: float) -> bool:
        near = self.start - QUIET < time < self.end + QUIET
        return near and max(self.end, time) - min(self.start, time) <= LONGEST

    def marks(self) -> dict[Cause, object]:
        """Values that move only when the episode is worth investigating again."""
        profile = self.profile
        content = (len(profile.shapes), profile.more_shapes, len(profile.signals), self.severity)
        return {
            Cause.CONTENT: (*content, bool(profile.succeeded), len(profile.behaviours)),
            Cause.GROWTH: int(2 * log10(self.alerts or 1)),  # at 4, 10, 32, 100 alerts and so on
            Cause.DURATION: (self.end - self.start) // HOUR,
            Cause.NAMES: sum(kind in ("address", "domain", "hash") for kind, _ in profile.entities),
        }

    def add(self, alert: Alert, account: int | None = None, source: int | None = None) -> None:
        profile = self.profile
        self.account = self.account or account
        if source:
            profile.add_source(source)
        if not self.alerts:
            profile.sample = clip(alert.message or "", 400)
            profile.title, profile.sensor = clip(_title(alert), 300), alert.sensor or alert.format
            profile.posture = bool(alert.posture)
        self.alerts += 1
        if alert.time > self.end:
            self.end = alert.time
        elif alert.time < self.start:
            self.start = alert.time
        if alert.severity and RANK[alert.severity] > RANK.get(self.severity, 0):
            self.severity = alert.severity
        if alert.succeeded:
            profile.succeeded += 1
        elif alert.succeeded is False:
            profile.failed += 1

        # Most alerts of a burst say and name what the one before did.
        said = said_in(alert)
        clean = type(alert) is Prepared and not alert.instruction
        if said != self._said:
            self._said = said
            self._read(alert)
            if not clean:
                self._unscanned.append("\n".join(filter(None, said)))
        named = (
            alert.user,
            alert.process,
            alert.src_ip,
            alert.dest_ip,
            alert.entities,
            alert.techniques,
            alert.tactics,
        )
        if named != self._named:
            self._named = named
            self._name(alert)
        if not clean:
            self._unscanned.append(alert.original)
        done = (
            said,
            alert.title,
            alert.operation,
            alert.details,
            alert.path,
            alert.parent,
            alert.parent_command_line,
            alert.client,
            alert.succeeded,
            alert.time // DAY,
        )
        if done != self._done or len(alert.original) > MAX_TEXT:  # long ones may differ past the cut
            self._done = done
            self._count(alert, profile.note_signals(signals_in(alert)))
        if alert.process_id or alert.parent_id:
            profile.add_process(alert.process_id, alert.parent_id)
        came = (alert.src_ip, alert.device, alert.client, alert.succeeded, alert.time // DAY)
        if came != self._came:
            self._came = came
            self._trace(alert, source)

    def finish(self) -> None:
        """Scans what was added in one pass, which costs far less than one an alert."""
        wanted = self._unscanned and INSTRUCTION not in self.profile.signals
        if wanted and (found := instruction_among(self._unscanned)):
            self.profile.signals[INSTRUCTION] = clip(found.replace("\0", " "), 200)  # from %00
        self._unscanned.clear()

    def _read(self, alert: Alert) -> None:
        profile = self.profile
        profile.commands |= bool(alert.command_line)
        if (alert.command_line or alert.target) and not profile.more_shapes:
            masked = shape_in(alert)
            if masked not in profile.shapes:
                command = revealed(alert.command_line, alert.decoded)
                profile.add_shape(masked, " → ".join(filter(None, (command, alert.target))))
                self.new_shapes.append((masked, alert.time))

    def _count(self, alert: Alert, signals: tuple[str, ...]) -> None:
        profile = self.profile
        if alert.posture or not profile.has_room_for(signals):
            return
        done = behaviour_in(alert, signals)
        if (parts := list(done)) not in profile.behaviours:
            profile.behaviours.append(parts)
        self.behaviours.setdefault((done, int(alert.time // DAY)), alert.time)

    def _trace(self, alert: Alert, source: int | None) -> None:
        """A host's own traffic comes from nowhere, a mail's sender is not its reader, and a failure makes
        no place familiar."""
        if (alert.src_ip and alert.src_ip in (alert.host_ip, *LOOPBACK)) or _is_mail(alert.details or ""):
            return
        self.profile.sign_in |= _is_sign_in(alert.rule, alert.operation, alert.title)
        person = (alert.country, alert.network, alert.device, alert.client) if self.account else (None,) * 4
        for facet, value in origins(alert.src_ip, *person):
            self.profile.add_origin([facet, value])
            if self.account and alert.succeeded is not False:
                facet, value = placed(facet, value, source)
                self.origins.setdefault((facet, value, int(alert.time // DAY)), alert.time)

    def _name(self, alert: Alert) -> None:
        profile = self.profile
        fields = (
            ("user", alert.user),
            ("address", alert.src_ip),
            ("address", alert.dest_ip),
            ("process", alert.process),
        )
        for kind, value in (*fields, *alert.entities):
            if value:
                profile.add_entity(kind, value)
        for kept, given in ((profile.techniques, alert.techniques), (profile.tactics, alert.tactics)):
            for word in given[: MOST_TECHNIQUES - len(kept)]:
                if word not in kept:
                    kept.append(word)
