"""How far a model is trusted: only shown, heard as advice, or granted the right to dismiss."""

from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role, Tenant
from aisoc.tenancy.services import log_change
from triage.debates.switches import PAUSE, SHADOW, switched_on
from triage.due import Cause, make_due
from triage.engine.gate import Authority
from triage.engine.stories.reading import May
from triage.llm import prompts
from triage.models import Disposition, Episode, Feedback
from triage.models.authority import Grant, ModelCheck
from triage.store import sql

LEAST_TO_CLEAR = 20  # stories or episodes in a passed check before it makes up for a failed one
Part = ModelCheck.Part
GAINED_TO_ESCALATE = 5  # incidents that a check of readings must gain for each false alarm
SHOWN = "its verdicts are shown and change nothing"


@dataclass(frozen=True)
class Standing:
    authority: Authority
    text: str
    shadow: bool = False


@dataclass(frozen=True)
class ReadingWeight:
    may: May
    text: str
    weight: float = 0
    base: float = 0
    raises_above: float = 0
    grant: int | None = None
    escalates: bool = True  # else it raises only as far as review


def standing(tenant: Tenant, model: str, digest: Callable[[], str]) -> Standing:
    """What its debate on an episode may do now. The server is asked for its digest only if that matters."""
    if switched_on(tenant, SHADOW):
        return Standing(Authority.NONE, f"Shadow mode is on: {SHOWN}.", True)
    weights = digest() if ModelCheck.objects.filter(tenant=tenant, prompts=prompts.VERSION).exists() else ""
    checks = deciding_checks(tenant, model, weights)
    bearing = [checks[Part.EPISODES]] if Part.EPISODES in checks else list(checks.values())
    if not all(check.passed for check in bearing):
        return Standing(Authority.NONE, f"It failed its check: {SHOWN}.")
    if any(check.floods for check in bearing):
        return Standing(Authority.NONE, f"What it would raise is mostly noise: {SHOWN}.")
    advice = "It may raise a disposition, but never lower one."
    held, why_not = _usable_grant(tenant, weights, Part.EPISODES)
    if held is None:
        return Standing(Authority.ADVICE, f"{why_not} {advice}".strip())
    return Standing(
        Authority.GRANT, "It may dismiss a review on benign evidence, and lower an escalation to review."
    )


def case_standing(tenant: Tenant, model: str, digest: str) -> Standing:
    """A debate on a case lowers nothing, and is held on so many that it must earn the right to raise."""
    last = deciding_checks(tenant, model, digest).get(Part.CASES)
    if switched_on(tenant, SHADOW):
        return Standing(Authority.NONE, f"Shadow mode is on: {SHOWN}.", True)
    if last is None:
        return Standing(Authority.NONE, f"Its debates have not been checked: {SHOWN}.")
    if not last.passed:
        return Standing(Authority.NONE, f"It failed its check: {SHOWN}.")
    if last.floods:
        return Standing(Authority.NONE, f"What it would raise is mostly noise: {SHOWN}.")
    return Standing(Authority.ADVICE, "It may raise a review to an escalation, and lowers nothing.")


def reading_weight(tenant: Tenant, model: str, digest: str) -> ReadingWeight:
    last = deciding_checks(tenant, model, digest).get(Part.READINGS)
    if last is None:
        return ReadingWeight(May.SHOW, "Its readings have not been checked, so they carry no weight.")
    if not last.passed:
        return ReadingWeight(May.SHOW, "Its readings failed their check, so they carry no weight.")
    fitted = {name: last.report[name] for name in ("weight", "base", "raises_above")}
    if switched_on(tenant, SHADOW):
        return ReadingWeight(May.SHOW, "Shadow mode is on, so its readings carry no weight.", **fitted)
    if last.floods:
        text = "What its readings would raise is mostly noise, so they only rank the queue."
        return ReadingWeight(May.RANK, text, **fitted)
    held, why_not = _usable_grant(tenant, digest, Part.READINGS)
    # One more false alarm is counted than was seen, since a few raises prove little.
    escalates = last.report["incidents_gained"] >= GAINED_TO_ESCALATE * (
        last.report["false_alarms_added"] + 1
    )
    limit = "" if escalates else " They escalate nothing: its check gained too few incidents for that."
    if held is None:
        text = f"{why_not} Its readings rank the queue and may raise a story, but lower none.{limit}"
        return ReadingWeight(May.RAISE, text.strip(), **fitted, escalates=escalates)
    text = f"Its readings rank the queue, and may raise, lower or close a story.{limit}"
    return ReadingWeight(May.CLOSE, text, **fitted, grant=held.pk, escalates=escalates)


def in_words(tenant: Tenant, model: str, digest: str) -> list[tuple[str, str]]:
    texts = (
        reading_weight(tenant, model, digest).text,
        case_standing(tenant, model, digest).text,
        standing(tenant, model, lambda: digest).text,
    )
    return list(zip(map(str, Part.labels), texts, strict=True))


def deciding_checks(tenant: Tenant, model: str, digest: str) -> dict[str, ModelCheck]:
    """The latest of each part, leaving out a pass that is too small to count."""
    checks = ModelCheck.objects.filter(tenant=tenant, prompts=prompts.VERSION)
    # A server that will not name its weights earns no grant, but does not escape a failed check.
    own = checks.filter(digest=digest) if digest else checks.filter(model=model)
    counted = own.filter(Q(passed=False) | Q(floods=True) | Q(episodes__gte=LEAST_TO_CLEAR))
    return {check.part: check for check in counted.order_by("pk")}


def _usable_grant(tenant: Tenant, digest: str, part: str) -> tuple[Grant | None, str]:
    """A grant covers only the part that its check measured."""
    held = current_grant(tenant)
    if held is None or held.basis.part != part:
        return None, ""
    if not digest or (held.basis.digest, held.basis.prompts) != (digest, prompts.VERSION):
        return None, "The grant was for other weights or prompts."
    if switched_on(tenant, PAUSE):
        return None, "Automatic closing is paused."
    return held, ""


def current_grant(tenant: Tenant) -> Grant | None:
    """The grant in force. One that people's verdicts have discredited lapses here, before it is used."""
    held = Grant.objects.filter(tenant=tenant, retired_at=None).select_related("basis").first()
    missed = _misses(held).first() if held else None
    if held is None or missed is None:
        return held
    with transaction.atomic():
        sql.lock_tenant(tenant.pk)
        why = f"It lapsed: episode {missed.episode_id} was dismissed, and an analyst found an attack."
        if _end(Caller(tenant, Role.ADMIN, "aisoc"), "grant.lapse", why):
            make_due(closed_by_model(tenant).filter(feedback=None), Cause.GRANT_LOST)
    return None


def closed_by_model(tenant: Tenant) -> QuerySet[Episode]:
    return Episode.objects.filter(
        tenant=tenant, disposition=Disposition.DISMISS, investigation__gate_rule="model_closed"
    )


def shortfalls(check: ModelCheck) -> list[str]:
    """Why this check cannot carry a grant. Empty if it can."""
    later = ModelCheck.objects.filter(
        tenant=check.tenant_id, part=check.part, digest=check.digest, prompts=check.prompts, pk__gt=check.pk
    )
    ended = Grant.objects.filter(
        tenant=check.tenant_id, basis__digest=check.digest, retired_at__gt=check.made_at
    )
    episodes, attacks = settings.AISOC_GRANT_EPISODES, settings.AISOC_GRANT_ATTACKS
    counted = "episodes" if check.part == Part.EPISODES else "stories"
    tests = {
        "the model failed it": not check.passed,
        "what the model would raise is mostly noise": check.passed and check.floods,
        "a debate on a case never dismisses": check.part == Part.CASES,
        f"it covers {check.episodes} of the {episodes} {counted} needed": check.episodes < episodes,
        f"it covers {check.attacks} of the {attacks} attacks needed": check.attacks < attacks,
        f"the model missed {check.missed} of its attacks": check.missed > settings.AISOC_GRANT_MISSES,
        "the server did not give the model's digest": not check.digest,
        "the prompts have changed since": check.prompts != prompts.VERSION,
        "a later check went badly": any(map(_went_badly, later)),
        "a grant for this model has ended since": ended.exists(),
    }
    return [text for text, applies in tests.items() if applies]


@transaction.atomic
def grant(caller: Caller, check: ModelCheck) -> Grant:
    sql.lock_tenant(caller.tenant.pk)
    if not caller.role.covers(Role.LEAD) or check.tenant_id != caller.tenant.pk:
        raise Refused("Only a lead of this tenant can grant the right to dismiss.")
    if reasons := shortfalls(check):
        raise Refused(f"Check {check.pk} cannot carry a grant: {'; '.join(reasons)}.")
    if Grant.objects.filter(tenant=caller.tenant, basis=check, retired_at=None).exists():
        raise Refused(f"Check {check.pk} carries the grant already.")
    _end(caller, "grant.replace", f"Replaced by a grant on check {check.pk}.")
    log_change(
        caller, "grant.create", check.model, check=check.pk, digest=check.digest, prompts=check.prompts
    )
    return Grant.objects.create(tenant=caller.tenant, basis=check, author=caller.name)


@transaction.atomic
def revoke(caller: Caller) -> bool:
    sql.lock_tenant(caller.tenant.pk)
    return _end(caller, "grant.revoke", f"Revoked by {caller.name}.")


@transaction.atomic
def record_check(caller: Caller, check: ModelCheck) -> None:
    sql.lock_tenant(caller.tenant.pk)
    check.save()
    log_change(caller, "model.check", check.model, check=check.pk, passed=check.passed)
    held = current_grant(caller.tenant)
    if held and (held.basis.digest, held.basis.part) == (check.digest, check.part) and _went_badly(check):
        _end(caller, "grant.lapse", f"It lapsed: check {check.pk} went badly.")
        make_due(closed_by_model(caller.tenant).filter(feedback=None), Cause.GRANT_LOST)


def _went_badly(check: ModelCheck) -> bool:
    return not check.passed or check.missed > settings.AISOC_GRANT_MISSES


def _misses(held: Grant) -> QuerySet[Feedback]:
    """Attacks found since the grant, among spot checks and dismissals that the model made or agreed with."""
    debated = Q(
        episode__investigations__parent__isnull=False,
        episode__investigations__disposition=Disposition.DISMISS,
        episode__investigations__notice="",
    )
    read = Q(episode__investigations__gate_rule="model_closed")
    return Feedback.objects.filter(
        debated | read | Q(episode__spot_checks__isnull=False),
        tenant=held.tenant_id,
        verdict=Feedback.Verdict.ATTACK,
        known_at__gte=held.known_at,
        retired_at=None,
    )


def _end(caller: Caller, action: str, why: str) -> bool:
    rows = Grant.objects.filter(tenant=caller.tenant, retired_at=None)
    if not rows.update(retired_at=timezone.now(), retired_because=why):
        return False
    log_change(caller, action, "the model's grant", why=why)
    return True
