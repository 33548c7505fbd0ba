"""Gives cases the criticality and the owner of their most critical asset, and ranks them by it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from triage.engine import policy
from triage.models import Case, Episode
from triage.models.estate import Asset
from triage.store import sql

Standing = tuple[str, str]  # an asset's criticality and owner
UNLISTED: Standing = ("", "")


def rank_again(tenant_id: int) -> None:
    """After a change to the inventory. The caller holds the tenant's lock."""
    episodes = Episode.objects.filter(tenant=tenant_id, case__status__in=Case.ACTIVE, host__kind="host")
    hosts = defaultdict(list)
    for pk, name in episodes.values_list("case", "host__name").distinct():
        hosts[pk].append(name)
    listed = standings(tenant_id, {name for names in hosts.values() for name in names})
    cases = Case.objects.filter(tenant=tenant_id, status__in=Case.ACTIVE)
    for case in cases:
        order = {name: at for at, name in enumerate(case.hosts)}
        names = sorted(hosts[case.pk], key=lambda name: order.get(name, len(order)))
        plain = case.urgency if case.plain_urgency is None else case.plain_urgency
        fields = ranked(listed, names, case.disposition, plain)
        if (fields["criticality"], fields["owner"]) != (case.criticality, case.owner):
            cases.filter(pk=case.pk).update(**fields)


def standings(tenant_id: int, hosts: Iterable[str]) -> dict[str, Standing]:
    """By key. A listed host bears its asset's name."""
    given, parameter = sql.texts({name.lower() for name in hosts})
    statement = f"""SELECT "key", criticality, owner FROM ({given}) AS given CROSS JOIN {Asset._meta.db_table}
        WHERE tenant_id = %s AND "key" = given.value AND retired_at IS NULL"""
    return {key: (level, owner) for key, level, owner in sql.rows(statement, parameter, tenant_id)}


def ranked(
    listed: dict[str, Standing], hosts: Iterable[str], disposition: str, urgency: float
) -> dict[str, Any]:
    """A case's fields, from its hosts' names, the main one first, and the urgency of its evidence."""
    criticality, owner = max(
        (listed.get(name.lower(), UNLISTED) for name in hosts),
        key=lambda standing: (policy.CRITICALITY[standing[0]], standing != UNLISTED),
        default=UNLISTED,
    )
    lowest, highest = policy.URGENCIES[disposition]
    share = policy.CRITICALITY[criticality] if urgency > 0 else 0  # what is last in the queue stays there
    room = max(0, highest - urgency if share > 0 else urgency - lowest)
    return {
        "criticality": criticality,
        "owner": owner,
        "plain_urgency": urgency,
        "urgency": urgency + share * room,
    }
