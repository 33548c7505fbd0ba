"""The hosts, accounts and indicators of a case, and where else each was seen."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from ipaddress import ip_address
from operator import or_

from django.db.models import Q

from triage.cases.writeup import things
from triage.cases.writeup.key_steps import GUESSING, LEAST_WEIGHT, SIGN_IN, WRITABLE, KeyStep, is_built_in
from triage.cases.writeup.material import Act, Material
from triage.cases.writeup.sign_ins import SignIns
from triage.engine.entities import EVERYWHERE
from triage.engine.words import DAY, count, listing
from triage.fields.network import is_internal
from triage.fields.values import address, file_name
from triage.formats.finishing import URL_HOST
from triage.models import Episode, Host, Mention
from triage.models.estate import home_networks
from triage.models.history import AddressLease
from triage.store import mentions

MOST_SUBJECTS = 50
MOST_OF_A_KIND = 8
MOST_SIGHTINGS = 200  # of one thing, the latest
COMMON = 4  # other hosts and accounts, from which a thing is the estate's own and not to be blocked
KINDS = ("address", "domain", "url", "mailbox", "file", "hash")
URL = re.compile(r"\bhttps?://[^\s'\"`<>|;,()]{4,300}", re.IGNORECASE)
PATH = re.compile(
    rf"(?:\b[a-z]:\\|(?<![\w/:.])/)[^\s'\"`<>|;,&*?]{{1,200}}?{things.CODE}(?![\w.\\/])", re.IGNORECASE
)
SYSTEM_FOLDER = re.compile(
    r"[a-z]:\\+(?:program files|windows\\+(?:(?!temp\\)[^\\]+\\|explorer\.exe))|/(?:usr|s?bin|opt|lib)/",
    re.IGNORECASE,
)


@dataclass
class Item:
    kind: str  # host, account, or one of KINDS
    value: str
    subject: Host | None = None
    inside: bool = False  # an address of the estate's own
    owner: str = ""  # the host that had that address
    others: dict[str, None] = field(default_factory=dict)  # subjects outside the case that it was seen with
    cases: dict[int, None] = field(default_factory=dict)
    named: bool = False  # some alert names it as an entity, so it has a page
    more: bool = False  # there were more sightings than were read

    @property
    def common(self) -> bool:
        return len(self.others) >= COMMON

    @property
    def elsewhere(self) -> str:
        said = []
        if self.others:
            said.append(f"with {listing(list(self.others), 2)}{' at least' * self.more}")
        if self.cases:
            said.append(f"in {count(len(self.cases), 'other case')}")
        if said:
            return f"Also {', and '.join(said)}"
        if self.kind == "account" and not self.subject:
            return "Many machines have an account of this name"
        if self.subject:
            return "In no other case"
        return (
            "Seen with no other host or account"
            if self.named
            else "Only in an alert's text, which is not searched"
        )


@dataclass
class Scope:
    hosts: list[Item]
    accounts: list[Item]
    indicators: list[Item]

    @property
    def parts(self) -> list[tuple[str, list[Item]]]:
        return [("Hosts", self.hosts), ("Accounts", self.accounts), ("Indicators", self.indicators)]


def scope(material: Material, found: Sequence[KeyStep], accounts: Mapping[int, SignIns]) -> Scope:
    real = sorted((step for step in found if step.weight >= LEAST_WEIGHT), key=lambda step: -step.weight)
    episodes = [*(step.act.episode for step in real if step.kind != GUESSING), *material.episodes]
    subjects = dict.fromkeys(subject for e in episodes for subject in (e.host, e.account) if subject)
    hosts, people = (
        [Item(kind, s.name, s) for s in subjects if s.kind == kind and not is_built_in(s.name)][
            :MOST_SUBJECTS
        ]
        for kind in (Host.Kind.HOST.value, Host.Kind.ACCOUNT.value)
    )
    unlisted = dict.fromkeys(s.person for s in real if s.person and not s.act.episode.account_id)
    known = {item.value.lower().rpartition("\\")[2] for item in people}
    people += [Item("account", name) for name in unlisted if name.lower() not in known][:MOST_OF_A_KIND]
    home = home_networks(material.case.tenant_id)
    own = {name.lower() for act in material.acts for name in (act.alert.host, act.alert.host_ip) if name}
    by_kind: dict[str, dict[str, Item]] = defaultdict(dict)
    for step in real:
        for kind, value in _indicators(step, accounts):
            if (
                value
                and value.lower() not in own
                and not _is_everywhere(kind, value)
                and len(by_kind[kind]) < MOST_OF_A_KIND
            ):
                inside = kind == "address" and is_internal(value, home)
                by_kind[kind].setdefault(value.lower(), Item(kind, value, inside=inside))
    indicators = [item for kind in KINDS for item in by_kind[kind].values()]
    _name_owners(material, [item for item in indicators if item.inside])
    ours = {subject.name for subject in subjects}
    indicators = [item for item in indicators if item.owner not in ours]
    _look_elsewhere(material, hosts + people, indicators, {subject.pk for subject in subjects})
    return Scope(hosts, people, indicators)


def _indicators(step: KeyStep, accounts: Mapping[int, SignIns]) -> Iterator[tuple[str, str]]:
    if step.kind in (SIGN_IN, GUESSING):  # what else was done from there is mostly the estate's own
        acts = [act for act in (step.act, *step.others) if _is_strange(act, accounts)]
        yield from (("address", address(act.alert.src_ip) or "") for act in acts)
        return
    for act in (step.act, *(other for other in step.others[:20] if other.weighs and not other.only_loaded)):
        said, alert = things.said_in(act), act.alert
        for site in (*URL_HOST.findall(said), things.FINDERS["server"](act) * (not alert.src_ip)):
            yield ("address", found) if (found := address(site)) else ("domain", site.lower())
        yield from (("domain", value.lower()) for kind, value in alert.entities if kind == "domain")
        yield from (("url", url.rstrip(".\\")) for url in URL.findall(said))
        yield from (("mailbox", find(act)) for find in (things.mailbox, things.sender))
        paths = [alert.path or "", alert.parent_path or "", *PATH.findall(said)]
        planted = [path for path in paths if path and not SYSTEM_FOLDER.match(path)]
        yield from (("file", path) for path in planted if WRITABLE.search(path) or "windows" in path.lower())
        if alert.path in planted and file_name(alert.path) != alert.path:
            hashes = [value for kind, value in alert.entities if kind == "hash"]
            yield "hash", max(hashes, key=len, default="")
        # A click or a download comes from the user's own address, which is no indicator.
        if alert.dest_ip or not act.episode.account_id:
            yield "address", address(things.peer(act)) or ""


def _is_strange(act: Act, accounts: Mapping[int, SignIns]) -> bool:
    own = accounts.get(act.episode.account_id or 0)
    return not (own and own.knows(act))


def _is_everywhere(kind: str, value: str) -> bool:
    if kind != "address":
        return value.lower() in EVERYWHERE
    parsed = ip_address(value)
    return value in EVERYWHERE or parsed.is_multicast or parsed.is_link_local or parsed.is_loopback


def _name_owners(material: Material, inside: list[Item]) -> None:
    """Laptops change address, so only a sighting near the case counts."""
    case, by_value = material.case, {item.value: item for item in inside}
    leases = AddressLease.objects.filter(
        tenant=case.tenant_id, address__in=by_value, start__lte=case.end, end__gte=case.start - DAY
    )
    for value, name in leases.order_by("end").values_list("address", "host__name"):
        by_value[value].owner = name


def _look_elsewhere(material: Material, subjects: list[Item], indicators: list[Item], own: set[int]) -> None:
    tenant = material.case.tenant_id
    outside = Episode.objects.filter(tenant=tenant).exclude(case=material.case)
    by_subject = {item.subject.pk: item for item in subjects if item.subject}
    # An account's dismissed episodes count, since they show where else it is used.
    involved = Q(host__in=by_subject, case__isnull=False) | Q(
        account__in=by_subject, host__kind=Host.Kind.HOST
    )
    columns = ("host", "account", "host__name", "case")
    rows = outside.filter(involved).order_by("-end").values_list(*columns)
    for host, account, name, case in rows[: 10 * MOST_SIGHTINGS]:
        for item in filter(None, map(by_subject.get, {host, account})):
            _note(item, None if host in own else name, case)
    if not indicators:
        return
    by_value = {item.value.lower(): item for item in indicators}
    latest = (mentions.latest(material.case.tenant_id, value, MOST_SIGHTINGS) for value in by_value)
    naming = Episode.objects.filter(reduce(or_, (Q(pk__in=some.values("episode")) for some in latest)))
    sightings = Mention.objects.filter(tenant=tenant, value__in=by_value, episode__in=naming).order_by(
        "-episode"
    )
    seen: dict[str, int] = defaultdict(int)
    for value, host, name, case in sightings.values_list(
        "value", *(f"episode__{c}" for c in ("host", "host__name", "case"))
    ):
        if seen[value] >= MOST_SIGHTINGS:
            continue
        seen[value] += 1
        by_value[value].named = True
        by_value[value].more = seen[value] >= MOST_SIGHTINGS
        if case != material.case.pk:
            _note(by_value[value], None if host in own else name, case)


def _note(item: Item, subject: str | None, case: int | None) -> None:
    if subject:
        item.others[subject] = None
    if case:
        item.cases[case] = None
