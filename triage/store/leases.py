"""Which host held an address when. Laptops change theirs, and hand them on."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf

from triage.engine.words import HOUR
from triage.store import sql

# Hosts behind different routers may use one address at once. They get a row each, not one a turn.
SHARED = HOUR


@dataclass(slots=True)
class Span:
    id: int  # 0 until it is stored
    host: int
    start: float
    end: float
    changed: bool = False


class _Address:
    """One address's spans. Asked in time order, it costs no more for being shared by thousands."""

    __slots__ = ("_coming", "_ended", "_now", "_running", "first", "of_host", "spans")

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.of_host: dict[int, list[int]] = {}  # as everywhere here, by their places in `spans`
        self.first: Span | None = None
        self._now = inf
        self._coming: list[tuple[float, int]] = []  # the earliest on top
        self._running: list[tuple[float, int]] = []  # the latest on top; others may be over
        self._ended = (-inf, -inf, 0)  # the greatest end, start and negated place

    def add(self, span: Span) -> None:
        self.of_host.setdefault(span.host, []).append(place := len(self.spans))
        self.spans.append(span)
        if self.first is None or span.start < self.first.start:
            self.first = span
        self.follow(place)

    def follow(self, place: int) -> None:
        """For a span that is new or has grown."""
        if len(self.spans) > 1:
            heappush(self._coming, (self.spans[place].start, place))

    def latest(self, time: float) -> int | None:
        """Of those that cover the time, the last to begin. Else the last to end before it."""
        spans = self.spans
        if len(spans) < 2:
            return 0 if spans and spans[0].start <= time else None
        if time < self._now:
            self._coming = sorted((span.start, place) for place, span in enumerate(spans))
            self._running, self._ended = [], (-inf, -inf, 0)
        self._now, coming, running = time, self._coming, self._running
        while coming and coming[0][0] <= time:
            start, place = heappop(coming)
            heappush(running, (-start, place))
        while running:
            span = spans[place := running[0][1]]
            if span.end >= time:
                return place
            heappop(running)
            self._ended = max(self._ended, (span.end, span.start, -place))
        return -self._ended[2] if self._ended[0] > -inf else None


class Leases:
    """Those of some addresses, from an instant on. Make it anew for each batch, under the lock on alerts."""

    def __init__(self, tenant_id: int, addresses: Collection[str], since: float) -> None:
        self.tenant_id = tenant_id
        self._addresses: dict[str, _Address] = defaultdict(_Address)
        if not addresses:
            return
        given, values = sql.texts(addresses)
        statement = f"""SELECT l.address, l.id, l.host_id, l.start, l."end"
            FROM ({given}) AS given CROSS JOIN triage_addresslease l
            WHERE l.tenant_id = %s AND l.address = given.value AND l."end" >= coalesce((
                SELECT max("end") FROM triage_addresslease
                WHERE tenant_id = %s AND address = given.value AND "end" <= %s), %s)"""
        for address, *span in sql.rows(
            statement, values, tenant_id, tenant_id, since - SHARED, since - SHARED
        ):
            self._addresses[address].add(Span(*span))

    def holder(self, address: str, time: float) -> int | None:
        held = self._addresses.get(address)
        place = held.latest(time) if held else None
        return held.spans[place].host if held and place is not None else None

    def next_holder(self, address: str) -> int | None:
        """For a time before any host was seen with it."""
        held = self._addresses.get(address)
        return held.first.host if held and held.first else None

    def hold(self, address: str, host: int, time: float) -> None:
        held = self._addresses[address]
        spans, place = held.spans, held.latest(time)
        if place is None or spans[place].host != host:
            own = held.of_host.get(host, ())
            place = next((at for at in own if spans[at].start <= time < spans[at].end + SHARED), None)
            if place is None:
                held.add(Span(0, host, time, time))
                return
        if time > (span := spans[place]).end:
            span.end, span.changed = time, True
            held.follow(place)

    def save(self) -> None:
        spans = [(address, span) for address, held in self._addresses.items() for span in held.spans]
        sql.update("triage_addresslease", '"end"', [(s.end, s.id) for _, s in spans if s.id and s.changed])
        sql.insert(
            "triage_addresslease",
            'tenant_id, address, host_id, start, "end"',
            [(self.tenant_id, address, s.host, s.start, s.end) for address, s in spans if not s.id],
        )
