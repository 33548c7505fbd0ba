"""Adds a tenant's trusted feedback to the tables.

Analysts judge mostly what was kept, so their benign verdicts fall on the very outcomes that attacks
have. Counted in full, a busy queue would teach that those outcomes are harmless. So each addition
levels off.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from triage.engine.controller import ATTACK, BENIGN
from triage.engine.policy import ATTACK_LIFT, BENIGN_LIFT, HALF_WAY, MOST_GROWTH
from triage.engine.profile import Profile
from triage.engine.tables import Tables
from triage.learning import precedents
from triage.learning.records import Judgement, Taught, Verdict
from triage.learning.under_rule import UnderRule
from triage.models import Feedback
from triage.store.ids import listed

RULE_ODDS = {ATTACK: ATTACK_LIFT, BENIGN: BENIGN_LIFT}
HYPOTHESES = {"": "routine", "business_application": "routine", "bad_detection_logic": "sensor_noise"}


def added(base: Tables, rows: QuerySet[Feedback], rules: dict[int, UnderRule] | None = None) -> Tables:
    """`rules` are those same rows, if they have been read."""
    judged: dict[int, Judgement] = {}  # one count an episode, however many people judged it
    signatures: dict[int, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    said = precedents.load(rows) if rules is None else precedents.by_signature(rules.values())
    for signature, record in said.items():
        latest = {j.episode: j for j in record.hostile if j.verdict == Verdict.ATTACK}
        latest.update((prior.judgement.episode, prior.judgement) for prior in record.priors)
        for judgement in latest.values():
            judged[judgement.id] = judgement
            signatures[judgement.rule][judgement.verdict].add(signature)
    if not judged:
        return base

    _read_taught(rows, {pk: judgement for pk, judgement in judged.items() if judgement.taught is None})
    alike = Counter((j.verdict, j.reason, j.taught) for _, j in sorted(judged.items()))
    seen: Counter[tuple[str, str, str]] = Counter()
    for (verdict, reason, taught), times in alike.items():
        tactics, outcomes = taught or ((), ())
        hypothesis = _hypothesis(base, verdict, reason, tactics)
        seen.update({(probe, hypothesis, o): times for probe, o in outcomes if base.knows(probe, o)})

    counts = base.counts.model_copy(deep=True)
    counts.version += len(judged)
    for (probe, hypothesis, outcome), number in seen.items():
        own = sum(base.counts.counts.get(probe, {}).get(hypothesis, {}).values())
        room = MOST_GROWTH * base.likelihood[probe][hypothesis][outcome] * (own + counts.borrow)
        row = counts.counts.setdefault(probe, {}).setdefault(hypothesis, {})
        row[outcome] = round(row.get(outcome, 0) + room * number / (room + number), 4)
    for rule, sides in signatures.items():
        lift = {s: 1 + most * len(sides[s]) / (len(sides[s]) + HALF_WAY) for s, most in RULE_ODDS.items()}
        attack = counts.prior.get(ATTACK, 1) * lift[ATTACK] / lift[BENIGN]
        counts.priors[f"rule {rule}"] = counts.prior | {ATTACK: round(attack, 6)}
    return Tables(counts)


def _read_taught(rows: QuerySet[Feedback], judged: dict[int, Judgement]) -> None:
    if not judged:
        return
    rows = rows.filter(pk__in=listed(judged))
    attacked = rows.filter(verdict=Verdict.ATTACK).values_list(
        "pk", "episode__profile", "episode__rule__title"
    )
    tactics = {pk: Profile(**profile).likely_tactics(title) for pk, profile, title in attacked.iterator()}
    shared: dict[Taught, Taught] = {}  # most are the same, and are kept once
    for pk, outcomes in rows.values_list("pk", "outcomes").iterator():
        taught = tuple(tactics.get(pk, ())), tuple(outcomes.items())
        judged[pk].taught = shared.setdefault(taught, taught)


def _hypothesis(base: Tables, verdict: str, reason: str, tactics: Sequence[str]) -> str:
    if verdict == Verdict.ATTACK:
        wanted = [*(base.counts.hints.get(tactic, "") for tactic in tactics), "exploitation"]
    else:
        wanted = [HYPOTHESES.get(reason, "authorised")]
    return next(name for name in (*wanted, *base.sides) if base.sides.get(name) == verdict)
