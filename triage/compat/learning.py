"""Priors, alarms and skills, with the arguments of 0.1.0."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from aisoc.tenancy.models import Tenant
from kb.skills.definition import Match
from triage.engine.ledger import Ledger
from triage.engine.profile import Profile
from triage.evidence.subject import Subject
from triage.learning import holds
from triage.learning.alarms import Alarm, Alarms
from triage.learning.fingerprints import Fingerprint
from triage.learning.precedents import Precedents
from triage.learning.records import Judgement, Record
from triage.learning.skills.matches import fits_any_host
from triage.models import Disposition, Feedback, Signature


def new_judgement(
    self: Judgement,
    known_at: datetime,
    id: int,
    episode: int,
    rule: int,
    verdict: str,
    reason: str,
    author: str,
    role: str,
    overrules: bool,
    deed: Fingerprint,
) -> None:
    """It names no signature and no actor, which a `Record` of one signature does not need."""
    Judgement.__init__(
        self, known_at, id, episode, rule, 0, "", verdict, reason, author, role, overrules, deed
    )


def clears(self: Record, deed: Fingerprint, as_of: datetime, confirmed: bool = False) -> bool:
    prior, why_not = self.nearest(deed, as_of, confirmed)
    return prior is not None and not why_not


def of_signatures(
    tenant: Tenant, signatures: Iterable[int], as_of: datetime | None = None
) -> dict[int, Record]:
    wanted, said = set(signatures), Precedents(tenant, as_of)
    rules = dict(Signature.objects.filter(tenant=tenant, pk__in=wanted).values_list("pk", "rule"))
    return {pk: said.of_rule(rules[pk]).record(pk) if pk in rules else Record([]) for pk in wanted}


def settle(tenant: Tenant, said: Precedents, changed: Sequence[Feedback]) -> None:
    holds.renew(tenant, said, holds.touched(tenant, said, changed))


def fresh(self: Alarms) -> dict[int, Alarm]:
    return vars(self).setdefault("_fresh", {})


def last(self: Alarms) -> tuple[Subject, Ledger] | None:
    return vars(self).get("_last")


def watch(self: Alarms, subject: Subject, ledger: Ledger) -> None:
    """Takes each subject of a batch in turn, and counts its escalation from the next one on."""
    raised = fresh(self)
    stored = [alarm for alarm in self.stored if raised.get(alarm.episode) is not alarm]
    if before := last(self):
        s, finished = before
        if finished.entries and finished.entries[-1].data.get("disposition") == Disposition.ESCALATE:
            raised[s.id] = Alarm(s.id, s.host_id, s.actor, s.start, s.end, s.alerts)
    raised.pop(subject.id, None)
    vars(self).update(_last=(subject, ledger), raised=[*raised.values(), *stored])
    vars(self).pop("by_place", None)
    self.stands |= dict.fromkeys(raised, True)


def fits(match: Match, title: str, host: str, actor: str, profile: Profile) -> bool:
    return fits_any_host(match, title, [host], actor, profile)
