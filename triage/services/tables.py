"""The tables that a tenant's investigations use, and the ones that its past verdicts named."""

from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from aisoc.tenancy.models import Tenant
from triage.engine.tables import Tables
from triage.models import TableVersion

SHIPPED = files("triage.evidence") / "tables.json"

parsed = lru_cache(16)(Tables.from_json)  # a Tables remembers its arithmetic, so keep it


def base() -> Tables:
    """The shipped tables, or the file that AISOC_TABLES names."""
    try:
        return parsed((Path(settings.AISOC_TABLES) if settings.AISOC_TABLES else SHIPPED).read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(
            f"AISOC_TABLES: {settings.AISOC_TABLES} holds no tables: {error}"
        ) from error


def current(tenant: Tenant, knowledge_as_of: datetime) -> Tables:
    return base()


def keep(tenant: Tenant, tables: Tables) -> None:
    TableVersion.objects.get_or_create(tenant=tenant, hash=tables.hash, defaults={"content": tables.content})


def named(tenant: Tenant | int, hash: str) -> Tables:
    return parsed(TableVersion.objects.get(tenant=tenant, hash=hash).content)
