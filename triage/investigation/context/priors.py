"""What people have already decided about this activity, here or elsewhere in the estate."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import Unpack

from django.db.models import QuerySet

from aisoc.tenancy.models import Tenant
from triage.engine import payloads
from triage.engine.behaviour import source_of
from triage.engine.ledger import Ledger
from triage.engine.policy import MEMORY, NEW_BITS, RARE_HOURS, Mark, Means
from triage.engine.signals import INSTRUCTION
from triage.engine.words import when
from triage.evidence import burst, guessing, payload
from triage.evidence.subject import Adviser, Subject
from triage.investigation.context import recurrence
from triage.learning import records
from triage.learning.alarms import Alarms
from triage.learning.fingerprints import Fingerprint
from triage.learning.precedents import Precedents
from triage.learning.records import Judgement, Prior, Verdict
from triage.learning.seen import Seen
from triage.models import Disposition, Feedback


def census(tenant: Tenant, as_of: datetime) -> dict[str, int]:
    return records.census(Feedback.objects.filter(tenant=tenant).exclude(verdict=Verdict.UNSURE), as_of)


def source(tenant: Tenant, knowledge_as_of: datetime) -> Adviser | None:
    live = records.known(tenant, knowledge_as_of).filter(known_at__gt=knowledge_as_of - records.LIFE)
    said = Precedents(tenant, knowledge_as_of)
    judged = said.judged_since(knowledge_as_of - records.LIFE)
    if not judged:
        return None
    rules = set(judged.values())
    alarms, seen = Alarms(tenant, knowledge_as_of, said), Seen(tenant)
    digests = cache(partial(_cleared_digest, live))

    def advise(subject: Subject, ledger: Ledger) -> None:
        if subject.rule_id not in rules:
            return
        rule, fingerprint = said.of_rule(subject.rule_id), Fingerprint.of(subject)
        prior, why_not = rule.nearest(subject, fingerprint, knowledge_as_of, confirmed=True)
        if prior is None or why_not:
            prior, why_not = rule.nearest(subject, fingerprint, knowledge_as_of)
        own = prior is not None and not why_not and not prior.elsewhere
        for attack in reversed(said.record(subject).unanswered) if subject.signature_id in judged else ():
            apart = own and not fingerprint.overlaps(
                attack.fingerprint
            )  # from a place that was judged for itself
            if attack.verdict == Verdict.ATTACK and not apart and _resumes(subject, fingerprint, attack):
                _write(ledger, attack, f"{_said(attack, 'an attack')}.", *Means.JUDGED_AN_ATTACK)
                return
        if prior and not why_not and recurrence.unanswered(subject, knowledge_as_of):
            why_not = "it has happened again since"
        if prior and not (why_not := _why_not(subject, prior, why_not, alarms)):
            others = (s for s in subject.batch if s.signature_id in judged)
            _apply(ledger, prior, seen, (p.judgement.id for s in others for p in said.record(s).priors[-1:]))
            return
        if prior:
            _decline(subject, fingerprint, ledger, prior, why_not)
        attempt = any(Mark.DIGEST in entry.marks for entry in ledger)
        if attempt and (cleared := digests(subject.rule_id)) and not alarms.over(subject):
            text = (
                f"{cleared.author} judged such failed attempts from the internet benign on {_day(cleared)}."
            )
            _write(ledger, cleared, text, *Means.DIGEST_CLEARED)

    return advise


def _cleared_digest(live: QuerySet[Feedback], rule: int) -> Judgement | None:
    """Scanners never come from the same address twice, so the last word on a digest covers its rule."""
    said = live.filter(episode__rule=rule, episode__case__digest_day__isnull=False)
    for last in records.read(said.filter(pk__in=said.order_by("-pk").values("pk")[:1])):
        if last.verdict == Verdict.BENIGN and last.reason != Feedback.Reason.APPROVED_PENTEST:
            return last
    return None


def _resumes(subject: Subject, fingerprint: Fingerprint, attack: Judgement) -> bool:
    """An everyday rule that once fired during an attack goes on being an everyday rule."""
    began = attack.fingerprint.start
    if fingerprint.start < began or not fingerprint.does_as(attack.fingerprint):
        return False
    if fingerprint.commands or subject.id == attack.episode:
        return True
    if subject.account_id and fingerprint.addresses and attack.fingerprint.addresses:
        # As the estate stood before the attack, which has since made the intruder's places familiar.
        then, account = replace(subject.oddness, start=began), subject.account_id
        known = {tuple(o) for o in subject.profile.origins if then.estate.origins.is_known(account, *o)}
        shared = fingerprint.addresses & attack.fingerprint.addresses
        if then.origin_bits >= NEW_BITS or shared - {
            source_of(v) for facet, v in known if facet == "address"
        }:
            return True
        if not shared and any(facet in ("address", "network", "device") for facet, _ in known):
            return False
    everyday = len(subject.past.hourly(subject.rule_id, subject.host_id, began - MEMORY, began)) >= RARE_HOURS
    return not everyday or attack.overrules


def _why_not(subject: Subject, prior: Prior, beyond: str, alarms: Alarms) -> str:
    """`beyond` is the limit of the prior that the episode's own alerts pass, if they pass one."""
    if INSTRUCTION in subject.profile.signals:
        return "text in the alert tries to instruct the model"
    if beyond:
        return beyond
    if prior.judgement.episode != subject.id:
        tried = guessing.of(subject)
        if tried.accounts or tried.failures:
            return f"{tried.source} has been guessing passwords"
        if prior.elsewhere and subject.oddness.origin_bits >= NEW_BITS:
            return "the account comes from somewhere new"
    if alarm := alarms.over(subject):
        return alarm.sentence(subject)
    if not prior.confirmed_by and _escalates(subject):
        return "overruling an escalation takes a lead or a second analyst"
    return ""


def _decline(subject: Subject, fingerprint: Fingerprint, ledger: Ledger, prior: Prior, why_not: str) -> None:
    judgement = prior.judgement
    # The overruled escalation would have held this, and must not now vouch for it as history.
    alike = judgement.fingerprint.acts is None or (
        fingerprint.overlaps(judgement.fingerprint) and not judgement.fingerprint.quiet
    )
    held = judgement.overrules and judgement.signature == subject.signature_id and alike and subject.rare
    text = f"{_said(judgement, 'benign', prior.elsewhere)}. That does not apply here: {why_not}."
    _write(ledger, judgement, text, *(Means.ESCALATED_BEFORE if held else ()))


def _apply(ledger: Ledger, prior: Prior, seen: Seen, likely: Iterable[int]) -> None:
    judgement = prior.judgement
    said = _said(judgement, "benign", prior.elsewhere)
    if prior.confirmed_by not in ("", judgement.author):
        said += f", and {prior.confirmed_by} confirmed it"
    # Outside evidence is about one subject, so having seen it there answers none here.
    shown = payloads.shown([]) if prior.elsewhere else seen.by(judgement.id, likely)
    _write(ledger, judgement, f"{said}.", *Means.JUDGED_BENIGN, **shown)


def _escalates(subject: Subject) -> bool:
    return (
        subject.strong
        or subject.disposition == Disposition.ESCALATE
        or any(Mark.DANGER in probe.run(subject).marks for probe in (burst, payload))
    )


def _said(judgement: Judgement, verdict: str, elsewhere: bool = False) -> str:
    reason = f" ({judgement.reason.replace('_', ' ')})" if judgement.reason and verdict == "benign" else ""
    what = "the same behaviour elsewhere" if elsewhere else "this activity"
    return f"{judgement.author} judged {what} {verdict}{reason} on {_day(judgement)}"


def _day(judgement: Judgement) -> str:
    return when(judgement.known_at.timestamp())


def _write(
    ledger: Ledger, judgement: Judgement, text: str, *marks: Mark, **more: Unpack[payloads.Shown]
) -> None:
    ledger.append(
        "context",
        "priors",
        text,
        marks=list(marks),
        feedback=judgement.id,
        overrules=judgement.overrules,
        judged_episode=judgement.episode,
        expires=when(judgement.expires_at.timestamp()),
        links=[
            {
                "text": f"That decision, on episode {judgement.episode}",
                "name": "episode",
                "args": [judgement.episode],
            }
        ],
        **more,
    )
