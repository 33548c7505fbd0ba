"""The tables that a tenant's investigations use, and the ones that its past verdicts named."""

from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Count, Max, Sum
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.engine.tables import Tables
from triage.engine.words import DAY
from triage.learning import counts, kept, records
from triage.models import Feedback, TableVersion
from triage.store import sql

SHIPPED = files("triage.evidence") / "tables.json"

parsed = lru_cache(16)(Tables.from_json)  # a Tables remembers its arithmetic, so keep it
_latest: dict[int, tuple[object, Tables]] = {}  # by tenant


def base() -> Tables:
    """The shipped tables, or the file that AISOC_TABLES names."""
    try:
        return parsed((Path(settings.AISOC_TABLES) if settings.AISOC_TABLES else SHIPPED).read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(
            f"AISOC_TABLES: {settings.AISOC_TABLES} holds no tables: {error}"
        ) from error


def current(tenant: Tenant, knowledge_as_of: datetime) -> Tables:
    return with_feedback(base(), tenant, knowledge_as_of)


def with_feedback(tables: Tables, tenant: Tenant, knowledge_as_of: datetime) -> Tables:
    """A new version of the tables, with the counts of the feedback that stood at that instant."""
    if not sql.in_use(tenant.pk, [Feedback]):
        return tables
    rows = records.known(tenant, knowledge_as_of)
    summary = rows.aggregate(rows=Count("pk"), ids=Sum("pk"), latest=Max("known_at"))
    if not summary["rows"]:
        return tables
    # Rows are never rewritten, so while the same ones stand the result does too.
    version = (tables.hash, tenant.created_at, *summary.values())
    found = _latest.get(tenant.pk)
    if found is None or found[0] != version:
        found = _latest[tenant.pk] = (
            version,
            counts.added(tables, rows, kept.by_rule(tenant, knowledge_as_of)),
        )
    return found[1]


def census(tenant: Tenant, as_of: datetime) -> dict[str, int]:
    verdicts = (Feedback.Verdict.ATTACK, Feedback.Verdict.BENIGN)
    return records.census(Feedback.objects.filter(tenant=tenant, verdict__in=verdicts), as_of)


def keep(tenant: Tenant, tables: Tables) -> None:
    today = int(timezone.now().timestamp() // DAY)
    new = {"content": tables.content, "used_on": today}
    version, _ = TableVersion.objects.defer("content").get_or_create(
        tenant=tenant, hash=tables.hash, defaults=new
    )
    if version.used_on != today:
        TableVersion.objects.filter(pk=version.pk).update(used_on=today)


def named(tenant: Tenant | int, hash: str) -> Tables:
    return parsed(TableVersion.objects.get(tenant=tenant, hash=hash).content)
