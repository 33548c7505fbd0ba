"""Finds the stored events that an episode's alerts are about. An alert may be no more than a title."""

import re
from functools import lru_cache

from triage.engine.words import HOUR, MINUTE
from triage.evidence import events
from triage.evidence.deeds import DEEDS, PROCESS, SERVICE, TASK, is_machine
from triage.evidence.past import Past
from triage.evidence.subject import Subject
from triage.formats.records import Alert
from triage.models import StoredAlert
from triage.models.events import Event
from triage.store import blocks
from triage.store.alerts import SETTLE

# A scheduled search raises its alert some time after the event.
DELAY = 15 * MINUTE
NAMED_DELAY = 12 * HOUR  # where the alert names the task or service, time need not identify it
SAME_MOMENT = 2  # seconds
MOST_ALERTS, MOST_EVENTS = 50, 500
ABOUT = {
    TASK: re.compile(r"\btasks?\b|schtask|scheduled|\bt1053|\b(?:4698|4702)\b"),
    SERVICE: re.compile(r"\bservices?\b(?! account| ticket)|psexec|\bt1543|\bt1569|\b(?:4697|7045)\b"),
}
FOOTHOLD = re.compile(r"persisten|lateral")
UPDATED = re.compile(r"updat|modif|chang|\b4702\b")
CREATED = re.compile(r"creat|regist|install|\bnew\b|\badded\b|\b(?:4698|4697|7045)\b")
ENDED = re.compile(r"delet|remov|disabl|stop|terminat|crash")
TASK_PATH = re.compile(r"""(?:^|[\s:"'(])\\\w""")


@lru_cache(2)
def _any_stored(past: Past) -> bool:
    """Asked once for a batch, which shares a Past."""
    return Event.objects.filter(tenant=past.tenant_id).exists()


def may_have_events(subject: Subject) -> bool:
    if not _any_stored(subject.past):
        return False
    window = (subject.start - DELAY, subject.end + SETTLE)
    made = events.stored(subject.tenant_id).filter(kind__in=(TASK, SERVICE, PROCESS), time__range=window)
    return bool(kinds_meant(subject)) or made.filter(host=subject.host_id).exists()


def _heading(subject: Subject) -> str:
    code = subject.vendor_id if subject.vendor_id in DEEDS else ""
    return " ".join([subject.title, code, *subject.profile.techniques]).lower().replace("_", " ")


def kinds_meant(subject: Subject) -> list[str]:
    heading = _heading(subject)
    kinds: list[str] = [kind for kind, words in ABOUT.items() if words.search(heading)]
    return kinds or ([*ABOUT] if FOOTHOLD.search(heading) else [])


def find(subject: Subject) -> list[Event]:
    """The creations and updates that the alerts report: of a task or a service, else of a process."""
    first = StoredAlert.objects.filter(tenant=subject.tenant_id, episode=subject.id, time__lte=subject.as_of)
    alerts = blocks.load(subject.tenant_id, list(first.order_by("-time")[:MOST_ALERTS]))
    return _installed(subject, alerts) or _installed_elsewhere(subject, alerts) or _started(subject, alerts)


def _candidates(subject: Subject, kinds: list[str], delay: float, here: bool = True) -> list[Event]:
    found = events.stored(subject.tenant_id).filter(
        kind__in=kinds, time__range=(subject.start - delay, subject.end + SETTLE)
    )
    return list((found.filter(host=subject.host_id) if here else found).order_by("-time")[:MOST_EVENTS])


def _installed(subject: Subject, alerts: list[Alert]) -> list[Event]:
    kinds, heading = kinds_meant(subject), _heading(subject)
    found = _candidates(subject, [TASK, SERVICE], NAMED_DELAY if kinds else DELAY)
    # The title may quote a name such as "Updater", so a creation counts wherever one is mentioned.
    if CREATED.search(heading):
        found = [event for event in found if not event.update or UPDATED.search(heading)]
    elif UPDATED.search(heading) and kinds:
        found = [event for event in found if event.update]
    elif ENDED.search(heading):
        return []
    told = "\n".join(filter(None, (t for a in alerts for t in (a.rule, a.target, a.command_line, a.message))))
    told = re.sub(r"\\+", r"\\", told).lower()
    if named := [event for event in found if _is_named(event, told, event.kind in kinds)]:
        return [
            event
            for name in dict.fromkeys(event.name for event in named)
            for event in _closest([event for event in named if event.name == name], alerts)
        ]
    if TASK_PATH.search(told) or any(alert.target for alert in alerts):
        return []  # they name something else
    found = [event for event in found if event.kind in kinds and event.time >= subject.start - DELAY]
    if user := next((alert.user for alert in alerts if alert.user), None):
        found = [event for event in found if _same_user(event.user, user)]
    return _closest(found, alerts)


def _installed_elsewhere(subject: Subject, alerts: list[Alert]) -> list[Event]:
    """A command here may make a task or service on the host that it names."""
    commands = "\n".join(alert.command_line for alert in alerts if alert.command_line).lower()
    return [
        event
        for event in (_candidates(subject, [TASK, SERVICE], SETTLE, here=False) if commands else ())
        if _is_named(event, commands, True) and _has_word(commands, event.host.name.partition(".")[0].lower())
    ]


def _started(subject: Subject, alerts: list[Alert]) -> list[Event]:
    commands = {alert.command_line[:200] for alert in alerts if alert.command_line}
    programs = {alert.process.lower() for alert in alerts if alert.process}
    title = subject.title.lower()
    found = [
        event
        for event in _candidates(subject, [PROCESS], DELAY)
        if (event.command[:200] in commands if commands else event.name.lower() in programs)
        or (not commands and not programs and event.name and _has_word(title, event.name.lower()))
    ]
    return _closest(found, alerts)


def _closest(found: list[Event], alerts: list[Alert]) -> list[Event]:
    """For each alert, the events of its very moment. Where there are none, time cannot choose."""
    chosen: list[Event] = []
    for time in {alert.time for alert in alerts}:
        for reach in (SAME_MOMENT, DELAY, NAMED_DELAY):
            if near := [event for event in found if abs(event.time - time) <= reach]:
                chosen += near
                break
    return list(dict.fromkeys(chosen))


def _is_named(event: Event, text: str, kind_is_meant: bool) -> bool:
    name = event.name.lower()
    last = name.rpartition("\\")[2]
    if name.count("\\") > 1 and name in text:
        return True
    # A short name is an ordinary word too.
    return len(last) >= (3 if kind_is_meant else 12) and _has_word(text, last)


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def _same_user(recorded: str, alerted: str) -> bool:
    same = recorded.lower() == alerted.lower().partition("@")[0]
    return same or not recorded or (is_machine(alerted) and (is_machine(recorded) or "$" not in alerted))
