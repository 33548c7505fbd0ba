import pytest
from django.db import connection

from triage.models import Episode, HostAlias, StoredAlert

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps its own statistics")


@pytest.mark.parametrize(
    ("model", "conditions", "sought_by"),
    [
        (Episode, {"case": 1}, "(case_id=?)"),
        (Episode, {"account": 1}, "(account_id=?)"),
        (Episode, {"signature__in": [1, 2], "end__gte": 0}, "(signature_id=? AND end>?)"),
        (Episode, {"rule": 1, "end__gte": 0}, "(tenant_id=? AND end>?)"),
        (Episode, {"severity": "high"}, "(tenant_id=?)"),
        (StoredAlert, {"episode__in": [1, 2]}, "(episode_id=?)"),
        (HostAlias, {"host": 1}, "(host_id=?)"),
        (Episode, {"strong": True}, "strong_episodes (tenant_id=?)"),
    ],
)
def test_the_narrowest_index_is_used(tenant, model, conditions, sought_by):
    assert sought_by in model.objects.filter(tenant=tenant, **conditions).explain()
