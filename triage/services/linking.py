"""Puts kept episodes into cases, by shared entity and time."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from aisoc.tenancy.models import Tenant
from triage.engine import links
from triage.engine.investigation import Finding
from triage.engine.links import BRIDGE, TOGETHER, Entity, Kept
from triage.engine.profile import Profile
from triage.engine.words import DAY
from triage.evidence.subject import Subject
from triage.models import Case, Episode, HostAlias, Mention
from triage.services import cases
from triage.store.grouping import Cause

HUB_HOSTS = {"user": 5}  # other kinds: 3
RANK = {"": 0, "dismiss": 0, "review": 1, "escalate": 2}
OPENED = "The first episode of this case."


def place(tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]) -> None:
    """Call it under the tenant's lock, once the episodes carry their new verdicts."""
    concerned = [(s, f) for s, f in pairs if f.decision.disposition != "dismiss" or s.case_id]
    if concerned:
        since, until = min(s.start for s, _ in concerned), max(s.end for s, _ in concerned)
        linker = Linker(tenant, since - BRIDGE, until + BRIDGE)
        for subject, finding in concerned:
            linker.place(subject, finding)
        linker.finish()


class Linker:
    def __init__(self, tenant: Tenant, since: float, until: float) -> None:
        self.tenant = tenant
        self.is_hub = cache(self._is_hub)
        self.own = cache(self._own)
        self.touched: set[int] = set()
        self.moves: dict[int, tuple[int | None, str]] = {}
        self.merges: dict[int, int] = {}
        near = Episode.objects.filter(
            tenant=tenant,
            case__in=Case.objects.filter(tenant=tenant, end__gte=since, start__lte=until, digest_day=None),
            end__gte=since,
            start__lte=until,
        )
        self.members: dict[int, Kept] = {}
        self.resolved: set[int] = set()
        for e in (
            near.select_related("rule", "host", "case").defer("case__title", "case__reason").order_by("pk")
        ):
            profile = Profile(**e.profile)
            serious = links.is_serious(e.disposition, e.severity, profile, e.rule.title)
            entities = links.linking_entities(profile, self.own(e.host_id))
            self.members[e.pk] = Kept(
                e.pk, e.host_id, e.host.name, e.rule_id, e.actor, e.start, e.end, entities, serious, e.case_id
            )
            if e.case and e.case.status not in Case.ACTIVE:
                self.resolved.add(e.case.pk)

    def place(self, subject: Subject, finding: Finding) -> None:
        disposition = finding.decision.disposition
        known = self.members.get(subject.id)
        case = known.case if known else subject.case_id
        rose = RANK[disposition] > RANK[subject.disposition]
        if case:
            self.touched.add(case)
            closed = (
                case in self.resolved
                if known
                else not Case.objects.filter(tenant=self.tenant, pk=case, status__in=Case.ACTIVE).exists()
            )
            in_digest = known is None
            if disposition == "dismiss":
                if not closed:
                    self.members.pop(subject.id, None)
                    self.moves[subject.id] = (None, "")
                return
            # What an analyst resolved comes back only if it has become something else.
            changed = closed and subject.due_because in (Cause.CONTENT, Cause.GROWTH) and not in_digest
            if not (rose or changed or in_digest != (finding.decision.rule == "digest")):
                return
        if finding.decision.rule == "digest":
            self.members.pop(subject.id, None)
            self.moves[subject.id] = (
                self._digest(subject),
                "Failed attempts from the internet on an exposed host.",
            )
            return
        s = subject
        serious = links.is_serious(disposition, s.severity, s.profile, s.title)
        entities = links.linking_entities(s.profile, self.own(s.host_id))
        kept = Kept(s.id, s.host_id, s.host, s.rule_id, s.actor, s.start, s.end, entities, serious, case)
        self.members.pop(s.id, None)
        causes = [
            e.data["facts"]["episode"]
            for e in finding.ledger
            if e.marks and "episode" in e.data.get("facts", ())
        ]
        self._link(kept, causes)
        self.members[s.id] = kept

    def finish(self) -> None:
        grouped: dict[int | None, dict[int, str]] = defaultdict(dict)
        for episode, (case, why) in self.moves.items():
            grouped[case][episode] = why
        for case, reasons in grouped.items():
            self.touched |= cases.assign(self.tenant, case, reasons)
        for case, into in self.merges.items():
            while into in self.merges:
                into = self.merges[into]
            cases.absorb(self.tenant, into, case, "Its case was linked to this one.")
            self.touched.add(into)
        for touched in Case.objects.filter(tenant=self.tenant, pk__in=self.touched):
            cases.refresh(touched)

    def _link(self, kept: Kept, causes: Sequence[int]) -> None:
        near = sorted(
            (m for m in self.members.values() if links.gap(kept, m) <= BRIDGE),
            key=lambda m: links.gap(kept, m),
        )
        # The nearest linked episode of each case, a serious one if there is one.
        linked: dict[tuple[int | None, bool], tuple[Kept, str]] = {}
        for member in near:
            if (member.case, member.serious) not in linked and (
                why := links.reason(kept, member, self.is_hub)
            ):
                linked[member.case, member.serious] = (member, why)
        follows = next(
            (case for case in (kept.case, *(case for case, _ in linked)) if case in self.resolved), None
        )
        active = [(member, why) for member, why in linked.values() if member.case not in self.resolved]
        near = [member for member in near if member.case not in self.resolved]
        firm = [(member, why) for member, why in active if member.serious]
        stories = {member.case for member in self.members.values() if member.serious}

        if kept.serious:
            if (
                kept.case
                and kept.case not in self.resolved
                and (kept.case in stories or not any(m.case == kept.case for m in near))
            ):
                firm.append((kept, ""))
            self._join_serious(kept, firm, follows)
            for member in near:
                if member.case not in stories and member.case != kept.case:
                    together = (
                        f"New at the same time as episode {kept.id}."
                        if links.gap(kept, member) <= TOGETHER
                        else None
                    )
                    if why := links.reason(member, kept, self.is_hub) or together:
                        self._move(member, kept.case, why)
            return
        because = [(m, f"Kept because it came with episode {m.id}.") for m in near if m.id in causes]
        unremarkable = [
            (m, "Like the others here, it was kept only for being new.")
            for m in near
            if m.case not in stories
        ]
        minor = [
            (member, why)
            for member, why in active
            if member.case not in stories or links.gap(kept, member) <= TOGETHER
        ]
        for member, why in (*firm, *because, *minor, *unremarkable):
            self._move(kept, member.case, why)
            return
        self._move(kept, self._open(kept, follows), OPENED)

    def _join_serious(self, kept: Kept, firm: list[tuple[Kept, str]], follows: int | None) -> None:
        if not firm:
            self._move(kept, self._open(kept, follows), OPENED)
            return
        oldest, why = min(firm, key=lambda pair: pair[0].case or 0)
        into, others = oldest.case, {member.case for member, _ in firm} - {oldest.case}
        if kept.case != into:
            self._move(kept, into, why)
        for member in self.members.values():
            if member.case in others:
                member.case = into
        self.merges.update((other, into) for other in others if other and into)

    def _move(self, kept: Kept, case: int | None, why: str) -> None:
        kept.case = case
        self.moves[kept.id] = (case, why)

    def _open(self, kept: Kept, follows: int | None) -> int:
        case = Case.objects.create(tenant=self.tenant, start=kept.start, end=kept.end, follows_id=follows)
        self.touched.add(case.pk)
        return case.pk

    def _digest(self, subject: Subject) -> int:
        day = int(subject.start // DAY)
        digest = Case.objects.filter(tenant=self.tenant, digest_day=day).order_by("pk").first()
        return (
            digest
            or Case.objects.create(tenant=self.tenant, digest_day=day, start=subject.start, end=subject.end)
        ).pk

    def _own(self, host: int) -> frozenset[Entity]:
        aliases = HostAlias.objects.filter(tenant=self.tenant, host=host).exclude(kind=HostAlias.Kind.ID)
        return frozenset(
            ("host" if kind == "name" else kind, value)
            for kind, value in aliases.values_list("kind", "value")
        )

    def _is_hub(self, entity: Entity) -> bool:
        """Whether routine activity on several hosts names it, as it does a gateway or a resolver."""
        kind, value = entity
        if (
            kind == "host"
            and HostAlias.objects.filter(tenant=self.tenant, kind="name", value=value)[1:2].exists()
        ):
            return True
        routine = Mention.objects.filter(tenant=self.tenant, value=value, episode__disposition="dismiss")
        return len(set(routine.values_list("episode__host", flat=True)[:300])) >= HUB_HOSTS.get(kind, 3)
