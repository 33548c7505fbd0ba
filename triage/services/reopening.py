"""Finds what was closed before something that bears on it was known."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from django.db.models import Q, QuerySet

from aisoc.tenancy.models import Tenant
from triage.engine.executor import Mark
from triage.engine.gate import Authority, direct_sources
from triage.engine.investigation import Finding
from triage.engine.ledger import Entry, Ledger
from triage.engine.words import DAY, MINUTE, clip
from triage.evidence import actor, nearby
from triage.evidence.burst import FLOOD_ALERTS
from triage.evidence.past import AFTERMATH
from triage.evidence.subject import Subject, subjects
from triage.models import Episode, Feedback, Investigation
from triage.services import cases
from triage.store import ledgers

BECAUSE = "something that bears on it happened nearby"


def overtaken(
    tenant: Tenant, pairs: Sequence[tuple[Subject, Finding]]
) -> Iterator[tuple[QuerySet[Episode], str, float]]:
    """Episodes to investigate again after a batch, why, and as of when."""
    dismissed = Episode.objects.filter(tenant=tenant, disposition="dismiss", due_at=None)
    judged_at = {subject.id: position for position, (subject, _) in enumerate(pairs)}
    candidates: dict[int, float] = {}
    for last, scope in _scopes(pairs):
        for pk in dismissed.filter(scope).values_list("pk", flat=True):
            if judged_at.get(pk, -1) < judged_at[last.id]:  # one judged after it has seen it already
                candidates[pk] = max(last.as_of, candidates.get(pk, 0))
    if not candidates:
        return
    for other in subjects(tenant.pk, candidates, max(candidates.values())):
        other.as_of = max(candidates[other.id], other.end)
        if nearby.run(other).marks or (actor.escalation_by(other) and actor.run(other).marks):
            yield dismissed.filter(pk=other.id), BECAUSE, other.as_of


def repeats(tenant: Tenant, held: Mapping[int, float]) -> Iterator[tuple[QuerySet[Episode], str, float]]:
    """Dismissed repeats of an escalation that arrived late. `held` gives each signature's new hold."""
    dismissed = Episode.objects.filter(tenant=tenant, disposition="dismiss", due_at=None)
    among = dismissed.filter(signature__in=held, end__gte=min(held.values(), default=0))
    later = [pk for pk, of, start in among.values_list("pk", "signature", "start") if start > held[of]]
    for at in range(0, len(later), 500):
        yield dismissed.filter(pk__in=later[at : at + 500]), "an earlier run of it was escalated", 0


def contradict(tenant: Tenant, latest: Mapping[int, Ledger]) -> None:
    """Takes episodes out of cases resolved as benign, if their ledgers hold what their judges never saw."""
    closed = Episode.objects.filter(tenant=tenant, pk__in=latest, case__verdict=Feedback.Verdict.BENIGN)
    for episode in closed:
        sights = Investigation.objects.filter(feedback__in=episode.feedback.filter(retired_at=None))
        if news := unseen(latest[episode.pk], sights):
            why = f"The benign verdict was given without this: {clip(news[0].text, 300)}"
            cases.open_case(tenant, [episode], why, episode.case)


def unseen(ledger: Ledger, sights: Iterable[Investigation]) -> list[Entry]:
    """Direct evidence from a new source or, where a model sees an attack, whatever else a probe found.

    An opinion on the old evidence is not enough: an analyst may overrule that.
    """
    seen = [entry for sight in sights for entry in ledgers.load(sight)]
    faced = direct_sources(seen)
    news = [entry for entry in ledger if Mark.DANGER in entry.marks and entry.source not in faced]
    if _model_sees_an_attack(ledger):
        known = [_said(entry) for entry in seen]
        news += [e for e in ledger.of("probe") if e.data["status"] == "found" and _said(e) not in known]
    return news


def _model_sees_an_attack(ledger: Ledger) -> bool:
    last = {entry.role: entry.data for entry in ledger.of("verdict")}
    heeded = last.get("gate", {}).get("authority", Authority.NONE) != Authority.NONE
    return heeded and last["judge"]["stance"] == "attack"


def _said(entry: Entry) -> tuple[str, object]:
    return entry.text, entry.data.get("facts", {}).get("reply")  # an outside server's words


def _scopes(pairs: Sequence[tuple[Subject, Finding]]) -> Iterator[tuple[Subject, Q]]:
    """What strong escalations and first sightings could bear on, a host and a minute at a time."""
    groups: dict[tuple[int, float, bool], list[Subject]] = defaultdict(list)
    for subject, finding in pairs:
        kept = finding.decision.disposition != "dismiss"
        if finding.decision.strong or (kept and subject.rule_debut == subject.start):
            groups[subject.host_id, subject.end // MINUTE, finding.decision.strong].append(subject)
    for (host, _, strong), group in groups.items():
        start, end = min(s.start for s in group), max(s.end for s in group)
        if strong:
            flood = any(s.alerts >= FLOOD_ALERTS for s in group)
            same = Q(host=host) | Q(actor__in={s.actor for s in group} - {""})
            anywhere = Q(start__lte=end + (nearby.AFTER_A_FLOOD if flood else nearby.CLOSE))
            scope = anywhere | same & Q(start__lte=end + AFTERMATH)
        else:
            scope = Q(host=host, start__lte=end + nearby.CLOSE)
        yield group[-1], scope & Q(end__range=(start - nearby.CLOSE, end + AFTERMATH + DAY))
