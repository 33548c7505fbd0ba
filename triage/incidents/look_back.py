"""Where else the stored alerts name an incident's rare indicators, and adding those to the list."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import orjson
import zstandard
from django.db import transaction
from django.db.models import Count, Min, Q

from aisoc.archive import snapshot
from aisoc.errors import Refused
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role
from triage.estate import records
from triage.estate.forms import IndicatorForm
from triage.fields.records import Alert
from triage.formats import Options
from triage.models import Block, Disposition, Episode, Mention, StoredAlert
from triage.models.estate import Indicator
from triage.models.incidents import Incident
from triage.store import blocks

MOST_BYTES = 256 << 20  # of the newest alerts, unpacked. Older ones are searched by their entities alone
MOST_EPISODES = 500  # for one indicator
MOST_SHOWN = 5


@dataclass
class Offer:
    kind: str
    value: str
    listed: bool
    # Of the episodes that name it and are no part of the incident.
    episodes: int
    dismissed: int
    subjects: int
    first_seen: float | None
    latest: list[Episode]

    @property
    def more(self) -> bool:
        return self.episodes >= MOST_EPISODES


@dataclass
class LookBack:
    offers: list[Offer]
    whole: bool  # the text of every stored alert was read


def look_back(incident: Incident) -> LookBack:
    tenant, values = incident.tenant_id, [value for _, value in incident.indicators]
    with snapshot():  # or retention might move alerts meanwhile
        in_text, whole = _in_text(tenant, values)
    listed = set(Indicator.own(tenant).filter(key__in=values).values_list("key", flat=True))
    outside = Episode.objects.filter(tenant=tenant).exclude(case__in_incident__incident=incident)
    offers = []
    for kind, value in incident.indicators:
        named = Mention.objects.filter(tenant=tenant, value=value).values("episode")
        found = outside.filter(Q(pk__in=named) | Q(pk__in=in_text[value])).order_by("-end")
        totals = outside.filter(pk__in=found.values("pk")[:MOST_EPISODES]).aggregate(
            episodes=Count("pk"),
            dismissed=Count("pk", filter=Q(disposition=Disposition.DISMISS)),
            subjects=Count("host", distinct=True),
            first_seen=Min("start"),
        )
        latest = list(found.select_related("rule", "host")[:MOST_SHOWN])
        offers.append(Offer(kind, value, value in listed, latest=latest, **totals))
    return LookBack(offers, whole)


def _in_text(tenant: int, values: Collection[str]) -> tuple[dict[str, set[int]], bool]:
    """A URL or a path in a command line is no entity, so only the alerts themselves can tell."""
    found: dict[str, set[int]] = defaultdict(set)
    room = MOST_BYTES
    for block in Block.objects.filter(tenant=tenant).order_by("-pk").iterator(50) if values else ():
        if room <= 0:
            return found, False
        text = zstandard.decompress(block.data).decode().lower()
        room -= len(text)
        wanted = (v for v in values if len(found[v]) < 2 * MOST_EPISODES)
        present = [v for v in wanted if v in text or _as_stored(v) in text]
        alerts = blocks.whole(block) if present else []
        for value in present:
            times = dict(_naming(alerts, value))
            rows = StoredAlert.objects.filter(
                tenant=tenant, time__in=times.values(), block=block, position__in=times
            )
            found[value].update(rows.values_list("episode", flat=True))
    return found, True


def _as_stored(value: str) -> str:
    return orjson.dumps(value).decode()[1:-1]


def _naming(alerts: list[Alert], value: str) -> Iterator[tuple[int, float]]:
    """Each one's position and time. A subdomain counts, but not a longer name or address."""
    whole = re.compile(rf"(?:(?<![\w-])|(?<=\\[nrt])){re.escape(_as_stored(value))}(?![\w-]|\.\w)")
    for position, alert in enumerate(alerts):
        if whole.search(orjson.dumps(alert).decode().lower()):
            yield position, alert.time


@transaction.atomic
def add_to_list(caller: Caller, incident: Incident, values: Collection[str]) -> None:
    caller.require(Role.LEAD)
    offered = {value for _, value in incident.indicators}
    for value in values:
        if value not in offered:
            raise Refused(f"{value!r:.80} is not one of the incident's indicators.")
        form = IndicatorForm({"value": value, "note": f"From {incident}"}, Options())
        if not form.is_valid():
            why = " ".join(str(error) for errors in form.errors.values() for error in errors)
            raise Refused(f"Nothing was added: {why}")
        if not Indicator.own(caller.tenant.pk).filter(key=form.key()).exists():
            records.save(caller, form)
