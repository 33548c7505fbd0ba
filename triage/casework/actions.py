"""Assigning, acknowledging, commenting on and judging cases, singly or in bulk, and undoing that."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from triage.casework import feedback, moves, recording, resolving, verdicts
from triage.casework.feedback import Opinion
from triage.engine.words import count
from triage.models import Case, Episode, Feedback, Investigation, Membership
from triage.models.casework import CaseAction
from triage.store import sql

Kind = CaseAction.Kind
UNDO_WITHIN = timedelta(hours=1)
RETRY_WITHIN = timedelta(minutes=10)
UNDONE: dict[str, str] = {
    Kind.VERDICT: "Withdrew your verdict on",
    Kind.ASSIGN: "Undid the assignment of",
    Kind.STATUS: "Restored the status of",
    Kind.REGROUP: "Undid the",
}
STATUS_WORDS: dict[str, str] = {Case.Status.OPEN: "reopened it", Case.Status.ACKNOWLEDGED: "acknowledged it"}


@dataclass(frozen=True)
class Snapshot:
    """How far things had come when a page was drawn. An action covers only what was there then.

    Ids tell that exactly, where a time would not: a row is stamped before it is committed.
    """

    at: datetime
    membership: int
    investigation: int

    @classmethod
    def now(cls, tenant: Tenant) -> "Snapshot":
        newest = (
            rows.filter(tenant=tenant).order_by("-pk").values_list("pk", flat=True).first() or 0
            for rows in (Membership.objects.all(), Investigation.objects.all())
        )
        return cls(timezone.now(), *newest)

    @classmethod
    def parse(cls, text: str) -> "Snapshot":
        at, membership, investigation = text.split(":")
        return cls(datetime.fromtimestamp(float(at), UTC), int(membership), int(investigation))

    def __str__(self) -> str:
        return f"{self.at.timestamp():.6f}:{self.membership}:{self.investigation}"


@dataclass
class Outcome:
    done: int = 0
    notices: list[str] = field(default_factory=list)  # for cases that someone or something got to first
    remaining: int = 0  # episodes whose rows a worker is still to write


def analysts(tenant: Tenant) -> QuerySet[User]:
    roles = [role for role in Role if role.covers(Role.ANALYST)]
    members = User.objects.filter(memberships__tenant=tenant, memberships__role__in=roles, is_active=True)
    return members.order_by("username")


def analyst_named(tenant: Tenant, name: str | None) -> User | None:
    """Nobody, for no name. Other systems know people by their mail addresses, and in other capitals."""
    if not name:
        return None
    users = list(analysts(tenant))
    found = [user for user in users if user.username == name] or [
        user for user in users if name.lower() in (user.username.lower(), user.email.lower())
    ]
    if len(found) != 1:
        raise Refused(
            "That names several analysts." if found else "That user is not an analyst in this tenant."
        )
    return found[0]


def news(caller: Caller, cases: Iterable[Case], since: datetime) -> dict[int, list[str]]:
    """What others have done to each case since then, in words."""
    found = defaultdict(list)
    actions = CaseAction.objects.filter(tenant=caller.tenant, case__in=cases, at__gt=since, undone_at=None)
    for action in actions.exclude(author=caller.name).exclude(kind=Kind.VERDICT).order_by("pk"):
        found[action.case_id].append(
            f"{action.author} {'commented' if action.kind == Kind.COMMENT else action.text}"
        )
    given = Feedback.objects.filter(
        tenant=caller.tenant, episode__case__in=cases, known_at__gt=since, retired_at=None
    )
    for case, author, verdict in (
        given.exclude(author=caller.name).values_list("episode__case", "author", "verdict").distinct()
    ):
        found[case].append(f"{author} recorded it as {verdict.replace('_', ' ')}")
    return found


def comment(caller: Caller, case: Case, text: str) -> None:
    record(caller, case, Kind.COMMENT, text)


@transaction.atomic
def comment_once(caller: Caller, case: Case, text: str) -> CaseAction:
    """A program sends a comment again if it heard no answer, and a person clicks twice."""
    sql.lock_tenant(caller.tenant.pk)
    own = case.actions.filter(kind=Kind.COMMENT, author=caller.name, at__gt=timezone.now() - RETRY_WITHIN)
    if not own.filter(text=text).exists():
        comment(caller, case, text)
    return own.filter(text=text).latest("pk")


@transaction.atomic
def record(caller: Caller, case: Case, kind: str, text: str) -> None:
    """A line of the case's activity that cannot be undone."""
    now = timezone.now()
    note(caller, case, kind, text, now)
    Case.objects.filter(tenant=caller.tenant, pk=case.pk).update(changed_at=now)


@transaction.atomic
def assign(caller: Caller, cases: QuerySet[Case], user: User | None, snapshot: Snapshot) -> Outcome:
    words = (
        "unassigned it" if user is None else "took it" if user == caller.user else f"assigned it to {user}"
    )
    return _set(caller, cases, Kind.ASSIGN, {"assignee_id": user and user.pk}, words, snapshot)


@transaction.atomic
def set_status(caller: Caller, cases: QuerySet[Case], status: str, snapshot: Snapshot) -> Outcome:
    """Open or acknowledged. Only a verdict resolves a case."""
    values = {"status": status, "verdict": "", "resolved_by": "", "resolved_at": None}
    return _set(
        caller, cases.filter(episode_count__gt=0), Kind.STATUS, values, STATUS_WORDS[status], snapshot
    )


@transaction.atomic
def change(caller: Caller, pk: int, given: Mapping[str, Any]) -> None:
    """A program's `status`, `assignee` or both. It has seen no page, so it takes the case as it is now."""
    sql.lock_tenant(caller.tenant.pk)
    case, snapshot = caller.access(Case, pk), Snapshot.now(caller.tenant)
    if case.status == Case.Status.MERGED:
        raise Refused(f"Case {pk} was merged into case {case.survivor.pk}; change that one.")
    if "assignee" in given:
        assign(caller, Case.objects.filter(pk=pk), analyst_named(caller.tenant, given["assignee"]), snapshot)
    status = given.get("status")
    # A ticket is in progress for as long as its incident is, and saying so must not undo the verdict.
    if not status or (case.status == Case.Status.RESOLVED and status != Case.Status.OPEN):
        return
    if status == Case.Status.RESOLVED:
        raise Refused(f"Case {pk} has no verdict. One that is sent to /feedback resolves it.")
    if not case.episode_count:
        raise Refused(f"Case {pk} has no episodes left, so it stays resolved.")
    set_status(caller, Case.objects.filter(pk=pk), status, snapshot)


def _set(
    caller: Caller, cases: QuerySet[Case], kind: str, values: dict[str, Any], words: str, snapshot: Snapshot
) -> Outcome:
    sql.lock_tenant(caller.tenant.pk)
    cases = cases.filter(tenant=caller.tenant).exclude(status=Case.Status.MERGED)
    since = CaseAction.objects.filter(case__in=cases, kind=kind, at__gt=snapshot.at, undone_at=None)
    first = {a.case_id: f"{a.author} {a.text}" for a in since.exclude(author=caller.name).order_by("pk")}
    outcome, now = Outcome(), timezone.now()
    for case in cases:
        before = {name: getattr(case, name) for name in values}
        if case.resolved_at and case.resolved_at > snapshot.at and case.resolved_by != caller.name:
            first[case.pk] = f"{case.resolved_by} resolved it"
        if before != values and case.pk in first:
            outcome.notices.append(f"Case {case.pk}: {first[case.pk]} first, so it was left as it is.")
        elif before != values:
            Case.objects.filter(pk=case.pk).update(**values, changed_at=now)
            if values.get("status") == Case.Status.ACKNOWLEDGED:
                Case.objects.filter(pk=case.pk, acknowledged_at=None).update(acknowledged_at=now)
            stored = {name: str(was) if isinstance(was, datetime) else was for name, was in before.items()}
            note(caller, case, kind, words, now, before=stored, after=values)
            if before.get("verdict"):
                case.refresh_from_db()
                resolving.announce(case, before["verdict"])
            outcome.done += 1
    return outcome


def judge(
    caller: Caller, cases: QuerySet[Case], opinion: Opinion, snapshot: Snapshot, at_once: int | None = None
) -> Outcome:
    """A verdict from the queue, on the episodes that each case had when the queue was drawn.

    Once `at_once` episodes have their rows, a worker writes most of each further case's.
    """
    ever = Membership.objects.filter(tenant=caller.tenant, case__in=cases).values("episode")
    with recording.locked(caller.tenant, Episode.objects.filter(pk__in=ever)):
        return _judge(caller, cases, opinion, snapshot, at_once)


def _judge(
    caller: Caller, cases: QuerySet[Case], opinion: Opinion, snapshot: Snapshot, at_once: int | None
) -> Outcome:
    outcome, written = Outcome(), {}
    for case in cases.filter(tenant=caller.tenant):
        then = Membership.objects.filter(
            Q(left_at=None) | Q(left_at__gt=snapshot.at), case=case, pk__lte=snapshot.membership
        )
        shown: dict[int, int | None] = dict.fromkeys(then.values_list("episode", flat=True))
        runs = Investigation.objects.filter(
            episode__in=then.values("episode"), pk__lte=snapshot.investigation, status="done"
        )
        shown.update(runs.values_list("episode").annotate(Max("pk")))
        if not shown:
            outcome.notices.append(f"Case {case.pk} had no episode to judge.")
            continue
        if said := verdicts.in_words(verdicts.to_heed(caller, case, opinion.verdict)):
            outcome.notices.append(f"Case {case.pk} was left as it is: {said}. Open it to give your verdict.")
            continue
        recorded = feedback.judge_case(caller, case, opinion, shown, at_once=at_once)
        written[case] = {"feedback": [row.pk for row in recorded.rows], "more": bool(recorded.remaining)}
        at_once = at_once and max(0, at_once - len(recorded.rows))
        outcome.done += 1
        outcome.remaining += recorded.remaining
        if recorded.notice:
            outcome.notices.append(f"Case {case.pk}: {recorded.notice}")
        if recorded.opened:
            outcome.notices.append(f"Case {case.pk} had grown; case {recorded.opened.pk} holds what is new.")
        elif (
            recorded.case
            and not recorded.notice
            and recorded.case.status in Case.ACTIVE
            and opinion.verdict != Feedback.Verdict.UNSURE
        ):
            outcome.notices.append(f"Case {case.pk} changed meanwhile, so it stays open.")
    now = timezone.now()
    for case, rows in written.items():
        note(caller, case, Kind.VERDICT, f"judged it: {opinion.verdict.replace('_', ' ')}", now, **rows)
    return outcome


def undo(caller: Caller, at_once: int | None = None) -> str:
    """Takes back the caller's latest verdict, assignment, change of status or regrouping, and says which."""
    with recording.locked(caller.tenant):
        return _undo(caller, at_once)


def _undo(caller: Caller, at_once: int | None) -> str:
    recent = timezone.now() - UNDO_WITHIN
    actions = CaseAction.objects.filter(
        tenant=caller.tenant, author=caller.name, at__gt=recent, undone_at=None
    ).exclude(kind=Kind.COMMENT)
    given = Feedback.objects.filter(
        tenant=caller.tenant, author=caller.name, known_at__gt=recent, retired_at=None
    )
    action = actions.exclude(undo={}).order_by("at").last()
    row = given.order_by("known_at").last()
    if row and (action is None or row.known_at > action.at):
        homes = set(given.filter(known_at=row.known_at).values_list("episode__case"))
        withdrawn = feedback.retract(caller, given.filter(known_at=row.known_at), at_once)
        where = f" of case {row.episode.case_id}" if row.episode.case_id and len(homes) == 1 else ""
        return f"{UNDONE[Kind.VERDICT]} {count(withdrawn, 'episode')}{where}."
    if action is None:
        raise Refused("You have done nothing in the last hour that can be undone.")
    together = list(actions.filter(at=action.at).exclude(undo={}))
    undone = [each.case_id for each in together if _take_back(caller, each, at_once)]
    regrouped = action.kind == Kind.REGROUP
    # A regrouping has a line in each of its cases. What could not be undone is passed over from now on.
    lines = actions.filter(at=action.at)
    lines.filter(Q() if regrouped and undone else Q(case__in=undone)).update(undone_at=timezone.now())
    lines.update(undo={})
    log_change(caller, "case.undo", f"case {action.case_id}", kind=action.kind, cases=len(undone))
    if regrouped and undone:
        return f"{UNDONE[action.kind]} {action.undo['what']}."
    which = f"case {undone[0]}" if len(undone) == 1 else count(len(undone), "case")
    said = f"{UNDONE[action.kind]} {which}." if undone else "Nothing was undone."
    kept = len(together) - len(undone)
    return f"{said} {count(kept, 'case')} had changed since." if kept else said


def _take_back(caller: Caller, action: CaseAction, at_once: int | None) -> bool:
    if action.kind == Kind.VERDICT:
        given = Feedback.objects.filter(tenant=caller.tenant)
        rows = given.filter(pk__in=action.undo["feedback"])
        if action.undo.get("more"):  # a worker wrote the rest
            rows = given.filter(author=action.author, known_at__in=rows.values("known_at"))
        return bool(feedback.retract(caller, rows, at_once))
    if action.kind == Kind.REGROUP:
        if not moves.take_back(action):
            return False
        _correct(caller, Q(episodes__in=[place["episode"] for place in action.undo["move"]["places"]]))
        return True
    untouched = Case.objects.filter(tenant=caller.tenant, pk=action.case_id, **action.undo["after"])
    before = action.undo["before"]
    if before.get("assignee_id") and not analysts(caller.tenant).filter(pk=before["assignee_id"]).exists():
        before = {"assignee_id": None}
    restored = untouched.update(**before, changed_at=timezone.now())
    if restored and before.get("verdict"):
        resolving.announce(caller.access(Case, action.case_id), "")
    _correct(caller, Q(pk=action.case_id))
    return bool(restored)


def _correct(caller: Caller, which: Q) -> None:
    """What is resolved again may have had other verdicts meanwhile."""
    for case in Case.objects.filter(pk__in=Case.objects.filter(which, tenant=caller.tenant).values("pk")):
        resolving.correct(case)


def note(caller: Caller, case: Case, kind: str, text: str, at: datetime, **undo: object) -> None:
    CaseAction.objects.create(
        tenant=caller.tenant, case=case, kind=kind, author=caller.name, at=at, text=text, undo=undo
    )
    if kind != Kind.VERDICT:  # feedback has its own line in the audit log
        log_change(
            caller, f"case.{kind}", f"case {case.pk}", **({} if kind == Kind.COMMENT else {"what": text})
        )
