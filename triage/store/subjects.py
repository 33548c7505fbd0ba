"""Whom each alert is about: its host, else its account, else where it came from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from triage.fields.records import Alert
from triage.models import Host
from triage.store import sql
from triage.store.account_names import ID, is_built_in, parse_all
from triage.store.accounts import Accounts, Names
from triage.store.grouping import actor_of
from triage.store.hosts import Hosts
from triage.store.newcomers import Newcomers

PRODUCTS = {
    "sentinel": "Microsoft Sentinel",
    "defender": "Microsoft Defender",
    "guardduty": "GuardDuty",
    "securityhub": "Security Hub",
    "wazuh5": "Wazuh",
}
NO_NAMES: Names = frozenset()


class Whom(NamedTuple):
    subject: int
    account: int | None  # that acted; the subject itself if that is an account
    source: int | None  # the known host that it came from, if that is not the subject


@lru_cache(1 << 14)
def _names(given: tuple[str, ...], host: str | None) -> Names:
    """`host` is None if the alert has none, and empty if its name is not given."""
    if host is not None and any(map(is_built_in, given)):
        return NO_NAMES
    return parse_all(given, (host or "").lower().partition(".")[0])


def _names_in(alert: Alert, on_host: bool) -> Names:
    if not (alert.user or alert.user_names):
        return NO_NAMES
    given = (alert.user, *alert.user_names) if alert.user else tuple(alert.user_names)
    return _names(given, (alert.host or "") if on_host else None)


def _guessed(alert: Alert, names: Names) -> bool:
    """A failed logon names whatever was typed. An id or a command shows that the account exists."""
    return alert.succeeded is False and not alert.command_line and all(name.kind != ID for name in names)


def _service_name(alert: Alert) -> str:
    product = PRODUCTS.get(alert.format) or alert.sensor or alert.format or "other"
    if alert.sensor and alert.format.startswith("wazuh"):  # only a relay
        product = PRODUCTS.get(alert.sensor, alert.sensor)
    return (alert.src_ip or f"{product[0].upper()}{product[1:]} alerts")[:255]


class Subjects:
    """Keeps ids between the batches of one file. Use it under the lock on alerts."""

    def __init__(self, tenant_id: int) -> None:
        self.tenant_id = tenant_id
        self._hosts = Hosts(tenant_id)
        self._account_names: dict[int, str] = {}

    def of(self, alerts: Sequence[Alert]) -> list[Whom]:
        """Takes alerts in time order. Subjects that are new are made."""
        places = self._hosts.places(alerts)
        accounts = self._accounts(alerts, [host is not None for host, _ in places])
        subjects = [
            host or account or source for (host, source), account in zip(places, accounts, strict=True)
        ]
        services = self._services(
            [_service_name(alert) for alert, subject in zip(alerts, subjects, strict=True) if not subject]
        )
        return [
            Whom(subject or services[_service_name(alert)], account, None if source == subject else source)
            for alert, subject, account, (_, source) in zip(alerts, subjects, accounts, places, strict=True)
        ]

    def actor(self, alert: Alert, whom: Whom) -> str:
        """For an alert of the last batch. An account acts under one name, however the record spells it."""
        if alert.posture:
            return ""
        actor = actor_of(alert)
        if whom.subject == whom.account and actor != (alert.src_ip or "").lower():
            return self._account_names[whom.subject].lower()[:255]
        return actor

    def _accounts(self, alerts: Sequence[Alert], on_hosts: Sequence[bool]) -> list[int | None]:
        named = [_names_in(alert, on_host) for alert, on_host in zip(alerts, on_hosts, strict=True)]
        accounts = Accounts(self.tenant_id, set(named))
        found: dict[Names, int | None] = {NO_NAMES: None}
        found |= accounts.learn(
            names
            for alert, names, on_host in zip(alerts, named, on_hosts, strict=True)
            if names and not (on_host and _guessed(alert, names))
        )
        found |= {names: accounts.find(names) for names in set(named) - found.keys()}
        self._account_names = accounts.shown
        return [found[names] for names in named]

    def _services(self, names: Sequence[str]) -> dict[str, int]:
        if not names:
            return {}
        kind = Host.Kind.SERVICE.value
        given, values = sql.texts(set(names))
        statement = (
            f"SELECT name, id FROM triage_host WHERE tenant_id = %s AND kind = %s AND name IN ({given})"
        )
        ids: dict[str, int] = dict(sql.rows(statement, self.tenant_id, kind, values))
        newcomers = Newcomers(self.tenant_id, kind)
        ids |= {name: newcomers.add(name) for name in dict.fromkeys(names) if name not in ids}
        newcomers.save()
        return ids
