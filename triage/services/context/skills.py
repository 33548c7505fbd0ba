from datetime import datetime

from aisoc.tenancy.models import Tenant
from triage.evidence.subject import Adviser


def source(tenant: Tenant, knowledge_as_of: datetime) -> Adviser | None:
    return None
