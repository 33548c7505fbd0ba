"""Finds the account that some names mean, and learns its other names from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from triage.models import Host
from triage.store import sql
from triage.store.account_names import (
    BARE,
    DOMAIN,
    ID,
    LOCAL,
    LOOSE,
    MAIL,
    Name,
    domains_differ,
    ids_differ,
    shown,
)
from triage.store.merging import merge
from triage.store.newcomers import Newcomers

Names = frozenset[Name]
JOINING = (MAIL, DOMAIN, BARE, LOOSE)  # the kinds of name that find each other by their stem


def _plain(names: Collection[Name]) -> bool:
    return all(name.kind in (BARE, LOOSE) for name in names)


class Accounts:
    """The accounts that bear on one batch. Make it anew under the lock on alerts each time.

    Nothing is kept between batches, since another process may merge two accounts at any such moment.
    """

    def __init__(self, tenant_id: int, wanted: Iterable[Names]) -> None:
        self.tenant_id = tenant_id
        self.shown: dict[int, str] = {}
        self._names: dict[int, set[Name]] = defaultdict(set)
        self._by_stem: dict[str, set[int]] = defaultdict(set)
        self._merged: dict[int, int] = {}
        self._unsaved: list[sql.Row] = []
        self._newcomers = Newcomers(tenant_id, Host.Kind.ACCOUNT.value)
        # A domain's name may turn out to be a host's, whose accounts are filed under their whole name.
        if stems := {part for names in wanted for name in names for part in (name.stem, name.value)}:
            given, values = sql.texts(stems)
            statement = f"""SELECT h.id, h.name, n.kind, n.value, n.stem
                FROM triage_accountname n JOIN triage_host h ON h.id = n.account_id WHERE n.account_id IN (
                SELECT account_id FROM triage_accountname WHERE tenant_id = %s AND stem IN ({given}))"""
            for account, name, kind, value, stem in sql.rows(statement, tenant_id, values):
                self.shown[account] = name
                self._names[account].add(Name(kind, value, stem))
                self._by_stem[stem].add(account)

    def learn(self, records: Iterable[Names]) -> dict[Names, int]:
        """Each record's account, which is made if it is new. Accounts that prove to be one are merged."""
        # The fullest first, which saves merges. Plain names last, when most is known of whom they may mean.
        ordered = sorted(dict.fromkeys(records), key=lambda names: (_plain(names), -len(names)))
        found = {names: self._learn(names) for names in ordered}
        self._save()
        for names, account in found.items():
            while account in self._merged:
                account = found[names] = self._merged[account]
        return found

    def find(self, names: Names) -> int | None:
        """The account if it is known. Nothing is learned."""
        return next(iter(self._meant(self._localised(names))), None)

    def _learn(self, names: Names) -> int:
        names = self._localised(names)
        if meant := self._meant(names):
            account, *others = sorted(meant)
            for other in others:
                self._merge(account, other)
        else:
            account = self._newcomers.add(called := shown(names))
            self.shown[account] = called
        had = self._names[account]
        if new := {name for name in names - had if name.kind != LOOSE or not had}:
            self._note(account, new)
            self._unsaved += [(self.tenant_id, account, *name) for name in sorted(new)]
        # The name is the actor of its episodes, so it changes only from an id to one that can be read.
        was = self.shown[account]
        if Name(ID, was, was) in had and any(name.kind != ID for name in had) and shown(had) != was:
            self.shown[account] = shown(had)
            self._newcomers.save()
            sql.update("triage_host", "name", [(self.shown[account], account)])
        return account

    def _localised(self, names: Names) -> Names:
        """A host's own account stays that when it is used on another host."""
        spelled = {Name(LOCAL, name.value, name.value) for name in names if name.kind == DOMAIN}
        local = {name for name in spelled if self._bearers(name)}
        return frozenset(local | {name for name in names if name.kind == ID}) if local else names

    def _meant(self, names: Names) -> list[int]:
        """The known accounts that the names show to be one, the surest first."""
        known = {account for name in names for account in self._by_stem.get(name.stem, ())}
        if not known or (len(known) == 1 and names <= self._names[min(known)]):  # as nearly always
            return list(known)
        meant: list[int] = []
        together = set(names)
        for name in sorted(names, key=lambda name: (name.kind != ID, name)):
            bearers = () if name.kind in (BARE, LOOSE) else self._bearers(name)
            # The one with most in common. A name that passed to a new account means the newer one.
            for account in sorted(bearers, key=lambda a: (-len(names & self._names[a]), -a)):
                if account in meant:
                    break
                if not ids_differ(together, self._names[account]):
                    meant.append(account)
                    together |= self._names[account]
                    break
        for stem in sorted({name.stem for name in names if name.kind in JOINING}):
            namesakes = (self._called(stem) if _plain(names) else self._namesakes(stem)).difference(meant)
            if len(namesakes) == 1:
                theirs = self._names[account := namesakes.pop()]
                if not ids_differ(together, theirs) and not domains_differ(together, theirs, stem):
                    meant.append(account)
                    together |= theirs
        return meant

    def _called(self, stem: str) -> set[int]:
        """Whom a plain name means, if anyone. While that is in doubt it is an account of its own."""
        namesakes = self._namesakes(stem)
        if len(namesakes) < 2:
            return namesakes
        in_domains = {n for a in namesakes for n in self._names[a] if n.kind == DOMAIN and n.stem == stem}
        if len(in_domains) == 1:
            return {max(self._bearers(in_domains.pop()))}
        vouched = self._bearers(Name(BARE, stem, stem))
        if len(vouched) == 1 and not in_domains:
            return vouched
        return set(sorted(account for account in namesakes if _plain(self._names[account]))[:1])

    def _bearers(self, name: Name) -> set[int]:
        return {account for account in self._by_stem.get(name.stem, ()) if name in self._names[account]}

    def _namesakes(self, stem: str) -> set[int]:
        return {
            account
            for account in self._by_stem.get(stem, ())
            if any(n.stem == stem and n.kind in JOINING for n in self._names[account])
        }

    def _note(self, account: int, names: Iterable[Name]) -> None:
        for name in names:
            self._names[account].add(name)
            self._by_stem[name.stem].add(account)

    def _merge(self, into: int, other: int) -> None:
        self._save()
        merge(self.tenant_id, into, other)
        self._merged[other] = into
        names = self._names.pop(other)
        for name in names:
            self._by_stem[name.stem].discard(other)
        self._note(into, names)

    def _save(self) -> None:
        self._newcomers.save()
        sql.insert("triage_accountname", "tenant_id, account_id, kind, value, stem", self._unsaved)
        self._unsaved.clear()
