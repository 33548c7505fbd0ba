"""Finds the host that an alert means, from whichever of its id, name and address it gives."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_address

from triage.fields.records import Alert
from triage.models import Host, HostAlias
from triage.store import sql
from triage.store.leases import Leases
from triage.store.newcomers import Newcomers

Naming = tuple[str | None, str | None, str | None]  # the sensor's id for it, its name, its address
Alias = tuple[str, str]  # kind and value
Place = tuple[int | None, int | None]  # an alert's host, and the known host that it came from
LISTED = "asset:"  # begins an id by which the inventory vouches for a name or an address
ID, NAME, ADDRESS = HostAlias.Kind.ID.value, HostAlias.Kind.NAME.value, HostAlias.Kind.ADDRESS.value


def _is_address(text: str) -> bool:
    if ":" not in text and not text[:1].isdigit():  # a refusal is slow
        return False
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def _same_name(one: str, other: str) -> bool:
    """`web-01` and `web-01.corp.example` are one host; `mail.a.example` and `mail.b.example` are two."""
    return one == other or one.partition(".")[0] == other or other.partition(".")[0] == one


def _is_called(known: set[Alias], name: str) -> bool:
    names = [value for kind, value in known if kind == NAME]
    return any(_same_name(name, value) for value in [value for value in names if "." in value] or names)


def _is_serial(sensor_id: str) -> bool:
    """Each manager numbers its agents from 1, so such an id is not unique."""
    return sensor_id.partition(":")[2].isdigit()


@lru_cache(1 << 15)
def _tidied(naming: Naming) -> tuple[Naming, frozenset[Alias]]:
    """The naming as it is stored, and the aliases that it gives."""
    sensor_id, shown, address = (part and part.strip()[:255] for part in naming)
    if shown and _is_address(shown):
        shown, address = None, address or shown
    name = (shown or "").lower()[:255]
    # The short form is an alias too, so that either spelling finds the other.
    given = {(ID, sensor_id), (NAME, name), (NAME, name.partition(".")[0]), (ADDRESS, address)}
    return (sensor_id, shown, address), frozenset((kind, value) for kind, value in given if value)


class Hosts:
    """Use it under the lock on alerts."""

    def __init__(self, tenant_id: int) -> None:
        self.tenant_id = tenant_id
        self.resolved: dict[Naming, int] = {}
        self._newcomers = Newcomers(tenant_id, Host.Kind.HOST.value)
        self._unsaved: list[sql.Row] = []  # aliases
        # Read anew for each batch, since another process may have added to them in between.
        self._known: dict[int, set[Alias]] = defaultdict(set)
        self._bearers: dict[str, set[int]] = defaultdict(set)
        self._with_name: set[int] = set()
        self._listed: set[int] = set()

    def places(self, alerts: Sequence[Alert]) -> list[Place]:
        """Takes alerts in time order. An alert's own host is made if it is new; its source never is."""
        if not alerts:
            return []
        namings = [(alert.host_id, alert.host, alert.host_ip) for alert in alerts]
        tidied = {naming: _tidied(naming) for naming in dict.fromkeys(namings)}
        origins = {alert.src_ip for alert in alerts if alert.src_ip}
        devices = {alert.device.lower() for alert in alerts if alert.device}
        values = origins | devices | {device.partition(".")[0] for device in devices}
        beside_names: set[str] = set()
        for naming, ((_, shown, _), given) in tidied.items():
            if naming not in self.resolved:
                for kind, value in given:
                    (beside_names if shown and kind == ADDRESS else values).add(value)
        self._read(values, beside_names)
        addresses = origins | {address for (_, _, address), _ in tidied.values() if address}
        leases = Leases(self.tenant_id, addresses, alerts[0].time)
        places: list[Place] = []
        early = []  # by address alone, from before any host is known to have had it
        for alert, naming in zip(alerts, namings, strict=True):
            (sensor_id, shown, address), wanted = tidied[naming]
            host = None
            if sensor_id or shown:
                host = self.resolved.get(naming)
                if host is None:
                    host = self.resolved[naming] = self._resolve(sensor_id, shown, address, wanted)
                if address:
                    leases.hold(address, host, alert.time)
            elif address:
                if leases.next_holder(address) and not leases.holder(address, alert.time):
                    early.append((len(places), address))
                host = self._holder(address, alert.time, leases) or self._resolve(None, None, address, wanted)
            source = self._named(alert.device.lower()) if alert.device else None
            if not source and alert.src_ip and alert.src_ip != address:
                source = self._holder(alert.src_ip, alert.time, leases)
            places.append((host, source))
        for at, address in early:  # an older file shows a nearer holder than the newer one did
            places[at] = self._holder(address, alerts[at].time, leases), places[at][1]
        self._save()
        leases.save()
        return places

    def _save(self) -> None:
        self._newcomers.save()
        unsaved, self._unsaved = self._unsaved, []
        sql.insert("triage_hostalias", "tenant_id, host_id, kind, value", unsaved)

    def _holder(self, address: str, time: float, leases: Leases) -> int | None:
        """The inventory's word, else the last host seen with the address by then, else the likeliest."""
        if listed := self._bearers.get(LISTED + address):
            return max(listed)
        if held := leases.holder(address, time):
            return held
        bearers = self._bearers.get(address)
        if not bearers or len(bearers) == 1:
            return min(bearers) if bearers else leases.next_holder(address)
        return max(bearers - self._with_name, default=None) or leases.next_holder(address) or max(bearers)

    def _named(self, name: str) -> int | None:
        """The one host of that name."""
        bearers = self._bearers.get(name) or self._bearers.get(name.partition(".")[0], set())
        fitting = [host for host in bearers if _is_called(self._known[host], name)]
        return fitting[0] if len(fitting) == 1 else None

    def _read(self, values: set[str], addresses: set[str]) -> None:
        """Every alias of the hosts that bear one of the values, and of the open ones that had an address."""
        for kept in (self._known, self._bearers, self._with_name, self._listed):
            kept.clear()
        if not values:
            return
        (given, wanted), (_, had) = sql.texts(values), sql.texts(addresses)
        bearers = f"SELECT host_id FROM triage_hostalias a WHERE tenant_id = %s AND value IN ({given})"
        its = "SELECT 1 FROM triage_hostalias WHERE host_id = a.host_id AND kind = %s"
        statement = f"""SELECT host_id, kind, value FROM triage_hostalias WHERE host_id IN (
            {bearers} UNION {bearers} AND (NOT EXISTS ({its}) OR EXISTS ({its} AND value LIKE %s)))"""
        tenant = self.tenant_id
        for row in sql.rows(statement, tenant, wanted, tenant, had, NAME, ID, f"{LISTED}%"):
            self._note(*row)

    def _note(self, host: int, kind: str, value: str) -> None:
        self._known[host].add((kind, value))
        self._bearers[value].add(host)
        if kind == NAME:
            self._with_name.add(host)
        elif kind == ID and value.startswith(LISTED):
            self._listed.add(host)

    def _candidates(self, wanted: frozenset[Alias], named: bool) -> set[int]:
        """Thousands may share an address. Beside a name it counts only for an open host.

        That is one with no name yet, or one that the inventory lists.
        """
        hosts: set[int] = set()
        for kind, value in wanted:
            bearers = self._bearers[value]
            if named and kind == ADDRESS:
                bearers = bearers - self._with_name | bearers & self._listed
            hosts |= bearers
        return hosts

    def _resolve(
        self, sensor_id: str | None, shown: str | None, address: str | None, wanted: frozenset[Alias]
    ) -> int:
        name = (shown or "").lower()[:255]
        bearers = self._bearers[sensor_id] if sensor_id else ()
        if len(bearers) == 1 and wanted <= self._known[host := min(bearers)]:
            return host  # as nearly always: it alone has this id, and nothing is new
        candidates = {host: self._known[host] for host in self._candidates(wanted, bool(name))}
        fits = [(self._fit(known, sensor_id, name, address), host) for host, known in candidates.items()]
        fit, host = max(fits, default=(0, 0))
        if not fit:
            host = self._newcomers.add(shown or address or sensor_id or "")

        if new := wanted - candidates.get(host, set()):
            self._unsaved += [(self.tenant_id, host, *alias) for alias in sorted(new)]
            namesakes = [other for other, known in candidates.items() if (NAME, name) in known]
            # One more address, as a laptop gets every few days, changes nothing that is shown.
            telling = {kind for kind, _ in new} - ({ADDRESS} & {kind for kind, _ in self._known[host]})
            for alias in new:
                self._note(host, *alias)
            if telling and (fit or namesakes):
                # The first to bear a name that turns out to be shared may still be shown by it.
                for pk in {host, *sorted(namesakes)[:1]}:
                    self._rename(pk, shown)
        return host

    @staticmethod
    def _fit(known: set[Alias], sensor_id: str | None, name: str, address: str | None) -> int:
        """How surely the aliases are this host's; 0 if they are another's."""
        has_name = any(kind == NAME for kind, _ in known)
        same_address = (ADDRESS, address) in known
        if sensor_id and (ID, sensor_id) in known:
            same_name = bool(name) and any(kind == NAME and _same_name(name, value) for kind, value in known)
            reused = name and has_name and not (same_name or same_address) and _is_serial(sensor_id)
            return 0 if reused else 8 + 2 * same_name + same_address
        source = f"{sensor_id.partition(':')[0]}:" if sensor_id else None
        if source and any(kind == ID and value.startswith(source) for kind, value in known):
            return 6 if same_address and name and _is_called(known, name) else 0  # enrolled again
        if (ID, LISTED + name) in known:
            return 7
        if name and _is_called(known, name):
            return 4 + same_address
        if (ID, f"{LISTED}{address}") in known:
            return 3
        # Addresses are reused, so one alone never joins two names.
        return 1 if same_address and not (name and has_name) else 0

    def _rename(self, pk: int, shown: str | None) -> None:
        """Shows a host by a name that is its alone, else by its address."""
        self._save()
        statement = """SELECT h.name, a.kind, a.value, a.kind = %s AND EXISTS (SELECT 1 FROM triage_hostalias
            WHERE tenant_id = a.tenant_id AND value = a.value AND kind = a.kind AND host_id <> a.host_id)
            FROM triage_host h JOIN triage_hostalias a ON a.host_id = h.id
            WHERE h.tenant_id = %s AND h.id = %s ORDER BY a.id"""
        own = sql.rows(statement, NAME, self.tenant_id, pk)
        was = own[0][0]
        unique = [value for _, kind, value, shared in own if kind == NAME and not shared]
        if was.lower() not in unique:
            unique.sort(key=lambda value: "." in value)
            best = [*unique, *(value for _, kind, value, _ in own if kind == ADDRESS), was][0]
            sql.update("triage_host", "name", [(shown if shown and shown.lower() == best else best, pk)])
