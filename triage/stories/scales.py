"""The weights and the queue's length that a tenant's stories are judged by."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from aisoc.tenancy.models import Tenant
from triage.debates.switches import SHADOW, switched_on
from triage.engine import policy
from triage.engine.stories.weights import Weights
from triage.llm import prompts
from triage.models.authority import Grant
from triage.models.stories import QueueLength
from triage.store import sql

SHIPPED = files("triage.evidence") / "weights.json"
parsed = lru_cache(4)(Weights.model_validate_json)


@dataclass(frozen=True)
class Scales:
    weights: Weights
    cases_a_day: float = policy.CASES_A_DAY
    grant: int | None = None  # the one in force


def base_weights() -> Weights:
    """The shipped weights, or the file that AISOC_WEIGHTS names."""
    try:
        return parsed(
            (Path(settings.AISOC_WEIGHTS) if settings.AISOC_WEIGHTS else SHIPPED).read_text("utf-8")
        )
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(
            f"AISOC_WEIGHTS: {settings.AISOC_WEIGHTS} holds no weights: {error}"
        ) from error


def current(tenant: Tenant, as_of: datetime) -> Scales:
    if not sql.in_use(tenant.pk, [QueueLength, Grant]):
        return Scales(base_weights())
    chosen = QueueLength.objects.filter(tenant=tenant, known_at__lte=as_of).order_by("pk").last()
    grants = Grant.objects.filter(tenant=tenant, retired_at=None, basis__prompts=prompts.VERSION)
    grant = grants.values_list("pk", flat=True).first()
    if grant and switched_on(tenant, SHADOW):
        grant = None
    return Scales(base_weights(), chosen.cases_a_day if chosen else policy.CASES_A_DAY, grant)
