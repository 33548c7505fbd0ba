"""Once no episode is filed the old way, removes what is left of it."""

from aisoc.tenancy.models import Tenant
from triage.engine.shapes import rule_key
from triage.models import Activity, Episode, Rule, Sighting
from triage.store import sightings, sql

BATCH = 50


def tidy(tenant: Tenant, after: int) -> int | None:
    rules = Rule.objects.filter(tenant=tenant)
    batch = list(rules.filter(pk__gt=after).order_by("pk")[:BATCH])
    unfounded = sightings.unfounded(tenant.pk)
    for rule in batch:
        # A relay that has given up all its alerts must not count as a host that knows the rule.
        unfounded.filter(rule=rule).delete()
        key = rule_key(rule.title, rule.vendor_id)
        if rule.key != key and not Episode.objects.filter(rule=rule).exists():
            _absorb(rules.get(key=key), rule)
    return batch[-1].pk if batch else None


def _absorb(into: Rule, other: Rule) -> None:
    """Only pruned alerts' counts are still the other's."""
    filed = (into.tenant_id, into.pk)
    hours = Activity.objects.filter(rule=other).values_list("host", "hour", "alerts")
    sql.upsert(
        "triage_activity",
        "tenant_id, rule_id, host_id, hour, alerts",
        [(*filed, *row) for row in hours],
        "(rule_id, host_id, hour) DO UPDATE SET alerts = triage_activity.alerts + excluded.alerts",
    )
    seen = Sighting.objects.filter(rule=other).values_list("host", "shape", "first_seen")
    sql.upsert(
        "triage_sighting",
        "tenant_id, rule_id, host_id, shape, first_seen",
        [(*filed, *row) for row in seen],
        """(rule_id, shape, host_id) DO UPDATE SET first_seen = excluded.first_seen
        WHERE excluded.first_seen < triage_sighting.first_seen""",
    )
    other.delete()
