"""Finds the sightings that are left over once their alerts have been filed elsewhere."""

from django.db.models import Exists, OuterRef, QuerySet

from triage.models import Activity, Sighting
from triage.models.pruning import Pruning


def unfounded(tenant_id: int) -> QuerySet[Sighting]:
    """Those with no hourly count. One from before the pruned history may have had some, and is not given."""
    active = Activity.objects.filter(rule=OuterRef("rule"), host=OuterRef("host"))
    pruned = Pruning.objects.filter(tenant=tenant_id, history_from__gt=OuterRef("first_seen"))
    return Sighting.objects.filter(~Exists(active), ~Exists(pruned), tenant=tenant_id)
