"""Decides which episodes need a place in a case, and stores where they went."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL

from aisoc.tenancy.models import Tenant
from triage.engine.investigation import Finding
from triage.engine.linker import Linker
from triage.engine.links import BRIDGE, Entity, Kept, linking_entities
from triage.engine.profile import Profile
from triage.engine.words import DAY
from triage.evidence.subject import Subject
from triage.models import Case, Episode, HostAlias, Membership
from triage.services import cases, hubs
from triage.store import sql
from triage.store.grouping import Cause

RANK = {"": 0, "dismiss": 0, "review": 1, "escalate": 2}
MOST_ALIKE = 200  # episodes of one case on one host
IN_DIGEST = "Failed attempts from the internet on an exposed host."


def place(tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]) -> None:
    """Call it under the tenant's lock, once the episodes carry their new verdicts."""
    concerned = [(s, f) for s, f in pairs if f.decision.disposition != "dismiss" or s.case_id]
    if concerned:
        placer = Placer(tenant, concerned)
        for subject, finding in concerned:
            placer.place(subject, finding)
        placer.store()


def is_serious(subject: Subject, finding: Finding) -> bool:
    if finding.decision.disposition == "dismiss" or finding.decision.rule == "digest":
        return False
    history = next((entry.data for entry in finding.ledger if entry.data.get("probe") == "history"), {})
    return (
        finding.decision.disposition == "escalate" or subject.serious or history.get("outcome") == "constant"
    )


def _causes(finding: Finding) -> list[int]:
    """The episodes for whose sake it was kept."""
    facts = (entry.data.get("facts", {}) for entry in finding.ledger if entry.marks)
    return [fact["episode"] for fact in facts if "episode" in fact]


def _bearing_on(members: QuerySet[Episode], pairs: Sequence[tuple[Subject, Finding]]) -> QuerySet[Episode]:
    """Of a flood, only its latest episodes and those that the batch names, or each batch would be slower."""
    if not members[MOST_ALIKE : MOST_ALIKE + 1].exists():
        return members
    named = {pk for subject, finding in pairs for pk in (subject.id, *_causes(finding))}
    actors = {value for subject, _ in pairs for _, value in subject.profile.entities}
    seen: Counter[tuple[object, ...]] = Counter()
    chosen = []
    for row in members.order_by("-end", "-pk").values_list("pk", "actor", "case", "host", "serious"):
        seen[row[2:]] += 1
        if seen[row[2:]] <= MOST_ALIKE or row[0] in named or row[1] in actors:
            chosen.append(row[0])
    among, ids = sql.among(chosen)
    return Episode.objects.filter(RawSQL(f"triage_episode.id {among}", [ids], BooleanField()))


class Placer:
    def __init__(self, tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]) -> None:
        subjects = [subject for subject, _ in pairs]
        self.tenant = tenant
        self.own = cache(self._own)
        self.digest = cache(self._digest)
        self.serious: dict[int, bool] = {}
        self.opened: set[int] = set()
        since, until = min(s.start for s in subjects) - BRIDGE, max(s.end for s in subjects) + BRIDGE
        near = Case.objects.filter(tenant=tenant, end__gte=since, start__lte=until)
        self.digests = set(near.exclude(digest_day=None).values_list("pk", flat=True))
        self.touched = {subject.case_id for subject in subjects if subject.case_id}
        members = Episode.objects.filter(
            tenant=tenant, case__in=near.filter(digest_day=None), end__gte=since, start__lte=until
        ).exclude(investigation__hypothesis="")  # what crashed once must not crash its neighbours
        columns = ("pk", "host", "host__name", "rule", "actor", "start", "end", "serious", "case", "profile")
        kept = [
            Kept(*row[:-1], linking_entities(Profile(**row[-1]), self.own(row[1])))  # type: ignore[call-arg]
            for row in _bearing_on(members, pairs).order_by("end", "pk").values_list(*columns)
        ]
        resolved = set(near.filter(status=Case.Status.RESOLVED).values_list("pk", flat=True))
        arranged = Membership.objects.filter(
            tenant=tenant, case__in=near.filter(status__in=Case.ACTIVE), by_analyst=True, left_at=None
        )
        is_hub = cache(lambda entity: bool(hubs.among(tenant.pk, [entity])))
        self.linker = Linker(
            kept, resolved, dict(arranged.values_list("episode", "case")), is_hub, self._open
        )

    def place(self, subject: Subject, finding: Finding) -> None:
        linker, decision = self.linker, finding.decision
        known = linker.members.get(subject.id)
        case = known.case if known else subject.case_id
        serious = self.serious[subject.id] = is_serious(subject, finding)
        if subject.id in linker.arranged:
            return
        if decision.disposition == "dismiss":
            if case not in linker.resolved:
                linker.remove(subject.id, None, "")
        elif decision.rule == "digest":
            if case not in linker.resolved:
                linker.remove(subject.id, self.digest(int(subject.start // DAY)), IN_DIGEST)
        elif case is None or case in self.digests or self._changed(subject, finding, known, serious):
            s = subject
            entities = linking_entities(s.profile, self.own(s.host_id))
            was = None if case in self.digests else case
            linker.add(
                Kept(s.id, s.host_id, s.host, s.rule_id, s.actor, s.start, s.end, serious, was, entities),
                _causes(finding),
            )

    def _changed(self, subject: Subject, finding: Finding, known: Kept | None, serious: bool) -> bool:
        """An episode stays where it is, resolved or not, until it has become something else."""
        if known is None or RANK[finding.decision.disposition] > RANK[subject.disposition]:
            return True
        if known.case in self.linker.resolved:
            return subject.due_because in (Cause.CONTENT, Cause.GROWTH)
        return serious and not known.serious

    def store(self) -> None:
        for serious in (True, False):
            ids = [pk for pk, value in self.serious.items() if value == serious]
            Episode.objects.filter(tenant=self.tenant, pk__in=ids).update(serious=serious)
        grouped: dict[int | None, dict[int, str]] = defaultdict(dict)
        for episode, (case, why) in self.linker.moves.items():
            grouped[case][episode] = why
        for case, reasons in grouped.items():
            self.touched |= cases.assign(self.tenant, case, reasons)
        for other, (into, why) in self.linker.merges.items():
            cases.absorb(self.tenant, into, other, why)
            self.touched |= {into, other}
        # A case that lost its episodes in the batch that opened it was never seen by anyone.
        merged = {into for into, _ in self.linker.merges.values()}
        if unused := self.opened - grouped.keys() - merged:
            Case.objects.filter(tenant=self.tenant, pk__in=unused).delete()
        for touched in Case.objects.filter(tenant=self.tenant, pk__in=self.touched).order_by("pk"):
            cases.refresh(touched)

    def _open(self, kept: Kept, follows: int | None) -> int:
        case = Case.objects.create(tenant=self.tenant, start=kept.start, end=kept.end, follows_id=follows)
        self.touched.add(case.pk)
        self.opened.add(case.pk)
        return case.pk

    def _digest(self, day: int) -> int:
        """A day has one digest, even once it is resolved: it is a record, not a task."""
        digest = (
            Case.objects.filter(tenant=self.tenant, digest_day=day).exclude(status=Case.Status.MERGED).first()
        )
        return (
            digest or Case.objects.create(tenant=self.tenant, digest_day=day, start=day * DAY, end=day * DAY)
        ).pk

    def _own(self, host: int) -> frozenset[Entity]:
        aliases = HostAlias.objects.filter(tenant=self.tenant, host=host).exclude(kind=HostAlias.Kind.ID)
        return frozenset(
            ("host" if kind == "name" else kind, value)
            for kind, value in aliases.values_list("kind", "value")
        )
