"""The records that a question is put to: all of them where they are few, else those that bear on it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from math import inf

from django.db.models import F, Q, QuerySet, Sum
from django.db.models.fields.json import HasAnyKeys, KeyTransform

from aisoc.archive import snapshot
from aisoc.tenancy.models import Tenant
from triage.ask.graph import Graph, Node, Stored, instant
from triage.ask.matching import Index, all_words, signal_words, spaced, words_of
from triage.ask.periods import ALWAYS, Period
from triage.ask.scratch import Table
from triage.cases import hubs
from triage.engine.signals import BY_NAME
from triage.models import Case, Episode, HostAlias, Mention, Rule, StoredAlert
from triage.models.events import Event
from triage.store import blocks

MOST_EPISODES = 400
MOST_ALERTS = 6000
MOST_RULES = 12
MOST_OWN_TITLES = 2
MOST_ROWS = 50_000  # of each other table in the scratch copy
GRAVEST = (F("p_attack").desc(nulls_last=True), "-end", "pk")


class Searched:
    """A tenant's records, or one case's. It keeps its last graph, so a batch of questions shares one."""

    def __init__(self, tenant: Tenant, case: Case | None = None) -> None:
        self.tenant, self.case = tenant, case
        self.episodes = Episode.objects.filter(tenant=tenant, **({"case": case} if case else {}))
        self.alerts_stored: int = self.episodes.aggregate(alerts=Sum("alert_count"))["alerts"] or 0
        self.alerts_read = 0
        self._last: tuple[list[int], Index] | None = None
        self._words: dict[int, frozenset[str]] = {}

    def words_of(self, node: Node) -> frozenset[str]:
        if node.id not in self._words:
            if len(self._words) >= 2 * MOST_ALERTS:
                self._words.clear()
            self._words[node.id] = all_words(node)
        return self._words[node.id]

    def index(self, text: str = "", period: Period = ALWAYS) -> Index:
        chosen = list(self.episodes.values_list("pk", flat=True)[: MOST_EPISODES + 1])
        chosen = sorted(
            chosen if len(chosen) <= MOST_EPISODES else self._bearing_on(text, self.during(period))
        )
        if self._last is None or self._last[0] != chosen:
            with snapshot():  # retention may move their blocks meanwhile
                alerts = self._read(chosen)
            self.alerts_read = len(alerts)
            self._last = chosen, Index(Graph(alerts, partial(hubs.among, self.tenant.pk)))
        return self._last[1]

    def during(self, period: Period) -> QuerySet[Episode]:
        episodes = self.episodes.filter(end__gte=period.since) if period.since > -inf else self.episodes
        return episodes.filter(start__lt=period.until) if period.until < inf else episodes

    def tables(self) -> dict[str, Table]:
        """For the scratch copy, the latest rows first."""
        cases = Case.objects.filter(tenant=self.tenant, **({"pk": self.case.pk} if self.case else {}))
        events = Event.objects.filter(tenant=self.tenant)
        if self.case:
            events = events.filter(host__in=self.episodes.values("host"))
        return {
            "episodes": (
                "first_time, last_time, id, case_id, rule, host, actor, alert_count, severity, disposition",
                _rows(
                    self.episodes,
                    "start end",
                    "pk case rule__title host__name actor alert_count severity disposition",
                ),
            ),
            "cases": (
                "first_time, last_time, id, title, status, disposition, verdict",
                _rows(cases, "start end", "pk title status disposition verdict"),
            ),
            "events": (
                "time, host, title, kind, name, user, command, source",
                _rows(events, "time", "host__name title kind name user command source"),
            ),
        }

    def _bearing_on(self, text: str, episodes: QuerySet[Episode]) -> list[int]:
        tokens = {token.rstrip(".") for token in re.findall(r"[\w.@:/\\$-]{3,400}", text.lower())[:300]}
        tokens |= {f"{token}.exe" for token in tokens}
        mentions = Mention.objects.filter(tenant=self.tenant, value__in=tokens)
        hosts = HostAlias.objects.filter(tenant=self.tenant, value__in=tokens)
        naming = episodes.filter(Q(pk__in=mentions.values("episode")) | Q(host__in=hosts.values("host")))
        words = words_of(text)
        titles = Rule.objects.filter(tenant=self.tenant, pk__in=self.episodes.values("rule")).order_by("pk")
        fits = {
            pk: len(words & words_of(t)) / (len(words_of(t)) + 2)
            for pk, t in titles.values_list("pk", "title")
        }
        rules = sorted((pk for pk in fits if fits[pk]), key=lambda pk: -fits[pk])[:MOST_RULES]
        shares = [
            (
                episodes.filter(HasAnyKeys(KeyTransform("signals", "profile"), _signals(words))),
                MOST_EPISODES // 8,
            ),
            (episodes.filter(profile__title__in=self._own_titles(words)), MOST_EPISODES // 8),
            (naming.filter(rule__in=rules), MOST_EPISODES // 8),
            *((episodes.filter(rule=rule), MOST_EPISODES // 4 // MOST_RULES + 1) for rule in rules),
            (naming, MOST_EPISODES // 8),
            (episodes, MOST_EPISODES),
        ]
        chosen = (
            pk for rows, most in shares for pk in rows.order_by(*GRAVEST).values_list("pk", flat=True)[:most]
        )
        return list(islice(dict.fromkeys(chosen), MOST_EPISODES))

    def _own_titles(self, words: frozenset[str]) -> list[str]:
        """A cloud log has one rule for everything, so its episodes are told apart by their own titles."""
        accounts = self.episodes.filter(host__kind="account", profile__title__isnull=False)
        titles = accounts.order_by().values_list("profile__title", flat=True).distinct()[:MOST_ROWS]
        said = {title: words_of(spaced(title)) for title in titles if isinstance(title, str)}
        fits = {title: len(words & its) / (len(its) + 2) for title, its in said.items() if words & its}
        return sorted(fits, key=lambda title: (-fits[title], title))[:MOST_OWN_TITLES]

    def _read(self, chosen: list[int]) -> list[Stored]:
        """Small episodes whole. The large ones share the room that is left, and give their first alerts."""
        columns = ("pk", "alert_count", "host__name", "host__kind", "disposition")
        rows = (
            self.episodes.filter(pk__in=chosen)
            .order_by("alert_count", "pk")
            .values_list(*columns, named=True)
        )
        episodes = {row.pk: row for row in rows}
        stored: list[StoredAlert] = []
        whole, room = [], MOST_ALERTS
        for done, episode in enumerate(episodes.values()):
            share = max(1, room // (len(episodes) - done))
            room -= min(share, episode.alert_count)
            if episode.alert_count <= share:
                whole.append(episode.pk)
            else:
                # The episode is the tenant's. Naming the tenant too, or an order, invites a slower index.
                stored += StoredAlert.objects.filter(episode=episode.pk)[:share]
        stored += StoredAlert.objects.filter(episode__in=whole)
        read = []
        for row, alert in zip(stored, blocks.load(self.tenant, stored), strict=True):
            episode = episodes[row.episode_id]
            host, account = (
                ("", episode.host__name) if episode.host__kind == "account" else (episode.host__name, "")
            )
            read.append(Stored(row.pk, episode.pk, host, episode.disposition, alert, account))
        return read


def _signals(words: frozenset[str]) -> list[str]:
    """Those that the question's words may mean. An alert's title need not say "ransomware" to show it."""
    fits = {name: len(words & words_of(signal_words([name]))) for name in BY_NAME}
    return sorted(fits, key=lambda name: -fits[name])[: sum(map(bool, fits.values()))][:MOST_RULES] or [""]


def _rows(rows: QuerySet, times: str, others: str) -> Iterator[list[object]]:
    timed = times.split()
    for row in rows.order_by(f"-{timed[-1]}").values_list(*timed, *others.split())[:MOST_ROWS]:
        yield [*map(instant, row[: len(timed)]), *row[len(timed) :]]
