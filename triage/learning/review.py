"""What a lead looks over: the priors, the verdicts that wait for confirmation, and the conflicts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, QuerySet
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.learning import records
from triage.learning.fingerprints import Fingerprint
from triage.learning.precedents import Precedents
from triage.learning.records import Judgement, Record
from triage.models import Episode, Feedback, Signature
from triage.store.ids import listed

Episodes = QuerySet[Episode] | None


@dataclass(eq=False)
class Item:
    """A benign judgement, and how it stands."""

    signature: Signature
    judgement: Judgement
    confirmed_by: str = ""
    against: Judgement | None = None
    closed: int = 0  # the episodes that a prior like it has closed
    reach: str = "signature"  # or "actor" for the same actor on any host, or "estate"

    @property
    def commands(self) -> list[str]:
        return self.judgement.fingerprint.shapes if self.judgement.fingerprint.commands else []


class Found(NamedTuple):
    """An `Item` before its signature is read."""

    judgement: Judgement
    against: Judgement | None = None
    confirmed_by: str = ""
    reach: str = "signature"


def priors(tenant: Tenant) -> list[Item]:
    """The latest live prior of each behaviour that is cleared elsewhere too, else of each activity."""
    now, said = timezone.now(), Precedents(tenant)
    latest: dict[object, Found] = {}
    live = [prior for record in _said(tenant, None, said) for prior in record.priors]
    for prior in sorted(live, key=lambda prior: prior.judgement.id):
        if (j := prior.judgement).expires_at <= now:
            continue
        if j.spreads and not said.of_rule(j.rule).attack_on(j.fingerprint, now):
            reach = "estate" if j.only_for is None else "actor"
            latest[j.rule, j.only_for, *j.fingerprint.behaviours] = Found(j, None, prior.confirmed_by, reach)
        else:
            commands = j.fingerprint.shapes if j.fingerprint.commands else []
            latest[j.signature, *commands] = Found(j, None, prior.confirmed_by)
    items = _items(tenant, list(latest.values()))
    _count_closed(tenant, items)
    return items


def _count_closed(tenant: Tenant, items: list[Item]) -> None:
    cleared = Episode.objects.filter(tenant=tenant, investigation__gate_rule="cleared")
    own = [item for item in items if item.reach == "signature"]
    of_own = cleared.filter(signature__in=listed(item.signature.pk for item in own))
    closed = dict(of_own.values_list("signature").annotate(Count("pk")))
    for item in own:
        item.closed = closed.get(item.signature.pk, 0)
    wide = defaultdict(list)
    for item in items:
        for behaviour in item.judgement.fingerprint.behaviours if item.reach != "signature" else ():
            wide[item.judgement.rule, behaviour].append(item)
    for episode in cleared.filter(rule__in={rule for rule, _ in wide}).iterator():
        for item in {
            i for b in Fingerprint.of(episode).behaviours for i in wide.get((episode.rule_id, b), ())
        }:
            item.closed += item.judgement.reaches(episode.actor)


def verdicts_of(tenant: Tenant, row: Feedback) -> QuerySet[Feedback]:
    """Every benign verdict on the same activity, since with one withdrawn the next would make the prior."""
    said = Precedents(tenant)
    own = said.record(row.episode).judgements
    alike = [j.episode for j in own if row.deed and j.fingerprint.overlaps(Fingerprint(**row.deed))]
    for shown in (j for j in own if j.id == row.pk and j.spreads):
        alike += [j.episode for j in said.alike([row]) if shown.reaches(j.actor)]
    return Feedback.objects.filter(tenant=tenant, episode__in=listed(alike), verdict=Feedback.Verdict.BENIGN)


def unconfirmed(tenant: Tenant, episodes: Episodes = None) -> list[Item]:
    return _items(tenant, _bearing(_waiting(_said(tenant, episodes, Precedents(tenant))), episodes))


def disputes(tenant: Tenant, episodes: Episodes = None) -> list[Item]:
    """For each hostile verdict that nobody has overruled, the latest benign one on the same activity."""
    return _items(tenant, _bearing(_disputed(_said(tenant, episodes, Precedents(tenant))), episodes))


def open_questions(tenant: Tenant, episodes: QuerySet[Episode]) -> dict[str, bool]:
    """Whether they have any `disputes`, and any that are `unconfirmed`."""
    said = _said(tenant, episodes, Precedents(tenant))
    return {
        "disputed": bool(_bearing(_disputed(said), episodes)),
        "unconfirmed": bool(_bearing(_waiting(said), episodes)),
    }


def _waiting(said: list[Record]) -> list[Found]:
    return [Found(judgement) for record in said for judgement in record.waiting]


def _disputed(said: list[Record]) -> list[Found]:
    found, ended = {}, {}
    for record in said:
        for cleared, attack in record.ended.items():
            if not attack.by_lead:
                ended[attack.id] = Found(cleared, attack)
        doubted = [*record.contradicted, *record.waiting]
        for hostile in record.unanswered if doubted else ():
            benign = [j for j in doubted if j.fingerprint.overlaps(hostile.fingerprint)]
            # A lead who calls it an attack has settled the matter.
            if open_ := [j for j in benign if not (hostile.by_lead and hostile.order > j.order)]:
                found[open_[-1].id] = Found(open_[-1], hostile)
    return [*found.values(), *ended.values()]


def _said(tenant: Tenant, episodes: Episodes, said: Precedents) -> list[Record]:
    """The records of the signatures with live feedback, or of those that these episodes' verdicts bear on."""
    if episodes is None:
        wanted = said.judged_since(timezone.now() - records.LIFE)
    else:
        judged = episodes.filter(Exists(Feedback.objects.filter(episode=OuterRef("pk"), retired_at=None)))
        given = list(judged.values_list("pk", "signature", "rule"))
        wanted = {signature: rule for _, signature, rule in given}
        hostile: dict[int, list[Fingerprint]] = defaultdict(list)
        for pk, signature, rule in given:
            attacks = said.of_rule(rule).record(signature).hostile
            hostile[rule] += [j.fingerprint for j in attacks if j.episode == pk]
        wanted |= {j.signature: rule for rule, did in hostile.items() for j in said.of_rule(rule).alike(did)}
    return [said.of_rule(rule).record(signature) for signature, rule in sorted(wanted.items())]


def _bearing(found: list[Found], episodes: Episodes) -> list[Found]:
    """Those that are live, and about one of the episodes."""
    now = timezone.now()
    found = [each for each in found if each.judgement.expires_at > now]
    if not found or episodes is None:
        return found
    wanted = set(episodes.values_list("pk", flat=True))
    return [f for f in found if f.judgement.episode in wanted or (f.against and f.against.episode in wanted)]


def _items(tenant: Tenant, found: list[Found]) -> list[Item]:
    """Newest first."""
    named = Signature.objects.filter(tenant=tenant, pk__in=listed(f.judgement.signature for f in found))
    signatures = {each.pk: each for each in named.select_related("rule", "host")} if found else {}
    return [
        Item(signatures[f.judgement.signature], f.judgement, f.confirmed_by, f.against, reach=f.reach)
        for f in sorted(found, key=lambda f: -f.judgement.id)
    ]
