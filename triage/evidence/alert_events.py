"""Finds the stored events that an episode's alerts are about. An alert may be no more than a title."""

import re

from django.db.models import QuerySet

from triage.engine.policy import SETTLE
from triage.engine.words import HOUR, MINUTE
from triage.evidence import events
from triage.evidence.event_kinds import KINDS_BY_ID, PROCESS, SERVICE, TASK, is_machine
from triage.evidence.subject import Subject
from triage.fields.records import Alert
from triage.models import HostAlias, StoredAlert
from triage.models.events import Event
from triage.store import blocks

# A scheduled search raises its alert some time after the event.
DELAY = 15 * MINUTE
NAMED_DELAY = 12 * HOUR  # where the alert names the task or service, time need not identify it
SAME_MOMENT = 2  # seconds
MOST_ALERTS, MOST_EVENTS = 200, 500
ABOUT = {
    TASK: re.compile(r"\btasks?\b|schtask|scheduled|\bt1053|\b(?:4698|4702)\b"),
    SERVICE: re.compile(r"\bservices?\b(?! account| ticket)|psexec|\bt1543|\bt1569|\b(?:4697|7045)\b"),
}
FOOTHOLD = re.compile(r"persisten|lateral")
UPDATED = re.compile(r"updat|modif|chang|\b4702\b")
CREATED = re.compile(r"creat|regist|install|\bnew\b|\badded\b|\b(?:4698|4697|7045)\b")
ENDED = re.compile(r"delet|remov|disabl|stop|terminat|crash")
COMPUTER = re.compile(r'[".]computer(?:_?name)?"\s*:\s*"([\w.-]{1,255})"', re.IGNORECASE)
TASK_PATH = re.compile(r"""(?:^|[\s:"'(])\\\w""")


def may_have_events(subject: Subject) -> bool:
    if not subject.past.has_events:
        return False
    window = (subject.start - DELAY, subject.end + SETTLE)
    made = events.stored(subject.tenant_id).filter(kind__in=(TASK, SERVICE, PROCESS), time__range=window)
    return bool(kinds_meant(subject)) or made.filter(host=subject.host_id).exists()


def _heading(subject: Subject) -> str:
    code = subject.vendor_id if subject.vendor_id in KINDS_BY_ID else ""
    return " ".join([subject.title, code, *subject.profile.techniques]).lower().replace("_", " ")


def kinds_meant(subject: Subject) -> list[str]:
    heading = _heading(subject)
    kinds: list[str] = [kind for kind, words in ABOUT.items() if words.search(heading)]
    return kinds or ([*ABOUT] if FOOTHOLD.search(heading) else [])


def alerts_of(subject: Subject, most: int) -> list[Alert]:
    # Cut by time here: in the query it would lead SQLite through all of the tenant's alerts.
    stored = StoredAlert.objects.filter(tenant=subject.tenant_id, episode=subject.id).order_by("pk")[:most]
    return blocks.load(subject.tenant_id, [alert for alert in stored if alert.time <= subject.as_of])


def find(subject: Subject) -> list[Event]:
    """The creations and updates that the alerts report: of a task or a service, else of a process."""
    alerts = alerts_of(subject, MOST_ALERTS)
    anywhere = events.stored(subject.tenant_id).filter(time__lte=subject.end + SETTLE).order_by("-time")
    hosts = {subject.host_id}
    # An agent may go by another name than its computer's.
    if computer := next(filter(None, (COMPUTER.search(alert.original) for alert in alerts[:1])), None):
        named = HostAlias.objects.filter(tenant=subject.tenant_id, value=computer[1].lower())
        hosts.update(named.values_list("host", flat=True))
    here = anywhere.filter(host__in=hosts)
    return (
        _installed(subject, alerts, here)
        or _installed_elsewhere(subject, alerts, anywhere)
        or _started(subject, alerts, here)
    )


def _installed(subject: Subject, alerts: list[Alert], here: QuerySet[Event]) -> list[Event]:
    kinds, heading = kinds_meant(subject), _heading(subject)
    since = subject.start - (NAMED_DELAY if kinds else DELAY)
    found = list(here.filter(kind__in=(TASK, SERVICE), time__gte=since)[:MOST_EVENTS])
    told = "\n".join(filter(None, (t for a in alerts for t in (a.rule, a.target, a.command_line, a.message))))
    told = re.sub(r"\\+", r"\\", told).lower()
    named = [event for event in found if _is_named(event, told, event.kind in kinds)]
    users = {alert.user.lower() for alert in alerts if alert.user}
    # Where name and account agree, a rule's title need not have the verb right.
    named = [event for event in named if _verb_fits(event, heading) or event.user.lower() in users]
    if named:
        return [
            event
            for name in dict.fromkeys(event.name for event in named)
            for event in _closest([event for event in named if event.name == name], alerts)
        ]
    if TASK_PATH.search(told) or any(alert.target for alert in alerts):
        return []  # they name something else
    found = [event for event in found if event.kind in kinds and event.time >= subject.start - DELAY]
    found = [event for event in found if _verb_fits(event, heading)]
    if user := next((alert.user for alert in alerts if alert.user), None):
        found = [event for event in found if _same_user(event.user, user)]
    return _closest(found, alerts)


def _verb_fits(event: Event, heading: str) -> bool:
    created, updated = bool(CREATED.search(heading)), bool(UPDATED.search(heading))
    if created or updated:
        return updated if event.update else created
    return not ENDED.search(heading)


def _installed_elsewhere(subject: Subject, alerts: list[Alert], anywhere: QuerySet[Event]) -> list[Event]:
    """A command here may make a task or service on the host that it names."""
    commands = "\n".join(alert.command_line for alert in alerts if alert.command_line).lower()
    found = anywhere.filter(kind__in=(TASK, SERVICE), time__gte=subject.start - SETTLE)[:MOST_EVENTS]
    return [
        event
        for event in (found if commands else ())
        if _is_named(event, commands, True) and _has_word(commands, event.host.name.partition(".")[0].lower())
    ]


def _started(subject: Subject, alerts: list[Alert], here: QuerySet[Event]) -> list[Event]:
    commands = {alert.command_line[:200] for alert in alerts if alert.command_line}
    programs = {alert.process.lower() for alert in alerts if alert.process}
    title = subject.title.lower()
    found = [
        event
        for event in here.filter(kind=PROCESS, time__gte=subject.start - DELAY)[:MOST_EVENTS]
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
