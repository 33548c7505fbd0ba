"""Has the model read the stories that wait. Until it has, the verdict without the model stands."""

import logging

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Mod

from aisoc import outage
from aisoc.tenancy.models import Tenant
from triage.debates import authority
from triage.engine import payloads
from triage.engine.shapes import key
from triage.engine.stories.reading import May, added, moved
from triage.engine.stories.story import Story
from triage.llm import configured, prompts, reading_prompt
from triage.llm.failures import ModelFailure, Unavailable
from triage.llm.model import Model
from triage.models import Case, Disposition
from triage.models.stories import Reading
from triage.readings import account, queue
from triage.store import sql, stories
from triage.stories import hearing

log = logging.getLogger(__name__)


def read_next(tenant: Tenant, slot: int) -> str | None:
    """Reads the likeliest attack, and returns what failed, if anything. None if no story waits.

    The caller holds the slot's lock. If the model is `Unavailable`, the stories go on waiting.
    """
    own = queue.waiting(tenant).alias(slot=Mod("pk", settings.AISOC_DEBATE_CONCURRENCY)).filter(slot=slot)
    if not queue.readings_are_on() or not own.exists():
        return None
    configured.breaker.check()
    model = configured.connect()
    digest = model.digest()
    if authority.reading_weight(tenant, model.name, digest).may in (May.SHOW, May.RANK):
        own.filter(disposition=Disposition.DISMISS).update(unread_since=None)  # nobody would see those
    first = own.order_by("-p_attack", "pk").values_list("pk", "unread_since").first()
    if first is None:
        return None
    notice = ""
    try:
        _read(tenant, stories.load(tenant.pk, first[:1])[0], model, digest)
        configured.breaker.reset()
    except Unavailable:
        raise
    except ModelFailure as fault:
        configured.breaker.note(fault)
        log.warning("story %s was not read: %s", first[0], fault)
        notice = f"{fault} The counted verdict stands."
    except Exception as error:
        if outage.cause(error):
            raise
        log.exception("the reading of story %s crashed", first[0])  # it must not block the rest
        notice = "A reading crashed; see the log. The counted verdict stands."
    own.filter(pk=first[0], unread_since=first[1]).update(unread_since=None)  # unless it has changed since
    return notice


def _read(tenant: Tenant, story: Story, model: Model, digest: str) -> None:
    told = account.of(tenant.pk, story) if queue.doubtful(story) else None
    if told is None:
        return
    found = _odds(tenant, told.text, model, digest)
    with transaction.atomic():
        sql.lock_tenant(tenant.pk)
        (now,) = stories.load(tenant.pk, [story.id])
        if now.closed or now.gist != story.gist:
            return
        weight = authority.reading_weight(tenant, model.name, digest)
        reading: payloads.Reading = {
            "model": model.name,
            "digest": digest,
            "prompts": prompts.VERSION,
            "odds": found.odds,
            "exact": found.exact,
            "weight": weight.weight,
            "base": weight.base,
            "raises_above": weight.raises_above,
            "may": (May.RAISE if weight.may == May.CLOSE and not told.closable else weight.may).value,
            "grant": weight.grant,
            "guarded": told.guarded or _in_hand(tenant, now),
            "about": story.gist,
            "facts": {"account": told.text, "tokens": found.tokens},
        }
        if not weight.escalates:
            reading["only_to_review"] = True
        if now.reading and _stands(now.reading, reading):
            reading = {**now.reading, "about": story.gist}
        if reading != now.reading:
            now.reading = reading
            hearing.hear(tenant, now)


def _stands(earlier: payloads.Reading, later: payloads.Reading) -> bool:
    """To take back a raise is to lower, which needs a grant and text that nobody planted."""
    escalated = moved(earlier) > 0 and not earlier.get("only_to_review")
    if escalated and later.get("only_to_review") and (later["guarded"] or later["may"] != May.CLOSE):
        return True
    if later["guarded"]:
        return added(earlier) > added(later) or moved(earlier) > moved(later)
    return later["may"] != May.CLOSE and moved(earlier) > max(moved(later), 0)


def _odds(tenant: Tenant, text: str, model: Model, digest: str) -> Reading:
    prompt = reading_prompt.prompt(text)
    shared = {"tenant": tenant, "key": key(digest or model.name, prompt.system, prompt.text)}
    if known := Reading.objects.filter(**shared).first():
        return known
    before = model.usage.tokens
    odds = model.odds(prompt, reading_prompt.WORDS)
    found = {"odds": odds.value, "exact": odds.exact, "tokens": model.usage.tokens - before}
    return Reading.objects.get_or_create(**shared, defaults=found)[0]


def _in_hand(tenant: Tenant, story: Story) -> str:
    taken = Q(status=Case.Status.ACKNOWLEDGED) | Q(assignee__isnull=False)
    held = Case.objects.filter(taken, tenant=tenant, pk=story.case or 0).exists()
    return "an analyst has taken up its case" if held else ""
