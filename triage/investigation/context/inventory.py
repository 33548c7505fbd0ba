"""A tenant's assets and networks as of one instant, read only as far as a batch needs them."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache, cached_property, lru_cache, partial
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from math import inf
from weakref import proxy

from triage.engine.policy import CROWD, MEMORY
from triage.engine.words import DAY
from triage.evidence.past import Past
from triage.fields.network import is_internal
from triage.fields.values import address
from triage.models import HostAlias
from triage.models.estate import Asset, home_networks


@lru_cache(4096)
def _network(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text)
    except ValueError:
        return None


def within(text: str, ranges: Iterable[str]) -> bool:
    if (found := address(text)) is None:
        return False
    parsed = ip_address(found)
    return any(network is not None and parsed in network for network in map(_network, ranges))


class Inventory:
    def __init__(self, tenant_id: int, as_of: datetime, past: Past | None = None) -> None:
        """With a batch's `past`, its hosts are read together."""
        self.tenant_id, self.as_of = tenant_id, as_of
        self._past = past or Past(tenant_id, 0, 0)
        weak = proxy(self)  # or it would keep its batch's reads until the next collection
        self.names = cache(partial(Inventory._names, weak))
        self.asset = cache(partial(Inventory._asset, weak))
        self.exposed_since = cache(partial(Inventory._exposed_since, weak))

    @cached_property
    def home(self) -> tuple[IPv4Network | IPv6Network, ...]:
        return home_networks(self.tenant_id, self.as_of)

    @cached_property
    def _assets(self) -> dict[str, tuple[int, int]]:
        """By each name and address: how surely it tells, and the asset's id."""
        rows = Asset.known(self.tenant_id, self.as_of).values_list("pk", "key", "addresses", "aliases")
        found: dict[str, tuple[int, int]] = {}
        for pk, key, its_addresses, aliases in rows:
            for sureness, values in ((1, aliases), (2, its_addresses), (3, [key])):
                found |= {value: max(found.get(value, (0, 0)), (sureness, pk)) for value in values}
        return found

    def expect(self, hosts: Iterable[int]) -> None:
        """Those whose exposure is about to be asked."""
        known = self._past.estate(int(self._past.since // DAY)).exposed
        self._past.first_actors.expect([host for host in hosts if (host, self.home) not in known])

    def is_public(self, text: str) -> bool:
        found = address(text)
        return found is not None and not is_internal(found) and not is_internal(found, self.home)

    def covers(self, hosts: list[str], host_id: int) -> bool:
        """Whether a list of names, roles, addresses and ranges takes in the host. An empty one does."""
        if not hosts:
            return True
        names, asset = self.names(host_id), self.asset(host_id)
        # A sensor may know the host only by its short name.
        short = set() if any("." in n and not address(n) for n in names) else names
        return (
            not {*names, *(asset.roles if asset else ())}.isdisjoint(hosts)
            or any(within(name, hosts) for name in names)
            or any(host.partition(".")[0] in short for host in hosts)
        )

    def _names(self, host_id: int) -> set[str]:
        aliases = HostAlias.objects.filter(tenant=self.tenant_id, host=host_id).exclude(
            kind=HostAlias.Kind.ID
        )
        return set(aliases.values_list("value", flat=True))

    def _asset(self, host_id: int) -> Asset | None:
        fits = (
            [self._assets[name] for name in self.names(host_id) if name in self._assets]
            if self._assets
            else []
        )
        if not fits:
            return None
        score = {pk: sum(sureness for sureness, other in fits if other == pk) for _, pk in fits}
        return Asset.objects.get(tenant=self.tenant_id, pk=max(score, key=score.__getitem__))

    def _exposed_since(self, host_id: int) -> float | None:
        """0 if the inventory says so. Where it is silent, when the host first drew a crowd."""
        if (asset := self.asset(host_id)) and asset.exposure:
            return 0 if asset.exposure == Asset.Exposure.INTERNET else None
        today = int(self._past.since // DAY)
        known, key = self._past.estate(today).exposed, (host_id, self.home)
        since = known[key] if key in known else self._drew_a_crowd(host_id)
        if since is not None and today * DAY - MEMORY <= since < today * DAY:
            known[key] = since  # it holds while the earlier days do
        return since

    def _drew_a_crowd(self, host_id: int) -> float | None:
        firsts: dict[str, float] = {}
        for actor, time in self._past.first_actors[host_id]:
            firsts[actor] = min(time, firsts.get(actor, inf))
        times = sorted(time for actor, time in firsts.items() if self.is_public(actor))
        return next(
            (last for first, last in zip(times, times[CROWD - 1 :], strict=False) if last - first <= DAY),
            None,
        )

    def is_exposed(self, host_id: int, as_of: float) -> bool:
        since = self.exposed_since(host_id)
        return since is not None and since <= as_of
