"""Finds chunks, for an analyst's search and for triage."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import islice

from django.conf import settings
from django.db import connection
from django.db.models import BooleanField, Count, Max, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from aisoc.tenancy.models import Tenant
from kb.containment import instruction_in
from kb.models.runbooks import TRIAGE_KINDS, Chunk, Version
from kb.runbooks.ranking import Candidate, Query, rank

_BATCH = 50


@dataclass(frozen=True)
class Passage:
    """A stored chunk, with what a citation needs."""

    chunk_id: int
    document_id: str
    title: str
    source: str
    kind: str
    version: int
    chunk: int
    heading: str
    text: str

    @property
    def section(self) -> str:
        """Its innermost heading, unless that is the title."""
        innermost = self.heading.rpartition(" > ")[2]
        return "" if innermost == self.title else innermost

    @property
    def instruction(self) -> str | None:
        """Why triage refuses this chunk, if it does. Not stored, so a better scan applies at once."""
        return instruction_in(f"{self.title}\n{self.heading}\n{self.text}", guidance=True)


@dataclass(frozen=True)
class Retrieved:
    chunks: list[Passage]
    refused: int  # would have been given, but try to instruct a model
    after_cutoff: int  # relevant, but not yet known at the cutoff
    cutoff: datetime


def search(tenant: Tenant, text: str, limit: int = 10, kinds: Collection[str] = ()) -> list[Passage]:
    ranked = _ranked(_known(tenant, timezone.now()), Query.parse(text), kinds)
    return list(islice(_distinct(tenant, ranked), limit))


def for_triage(tenant: Tenant, text: str, as_of: datetime) -> Retrieved:
    """The best chunks of the library as it stood at `as_of`. Writes nothing."""
    top = settings.AISOC_TRIAGE_KB_TOP_K if settings.AISOC_TRIAGE_KB_ENABLED else 0
    versions = Version.objects.filter(tenant=tenant, kind__in=TRIAGE_KINDS)
    newest = versions.order_by("-known_at").values_list("known_at", flat=True).first() if top else None
    if newest is None:
        return Retrieved([], 0, 0, as_of)
    query = Query.parse(text)
    chunks, refused = [], 0
    for passage in _distinct(tenant, _ranked(_known(tenant, as_of), query, TRIAGE_KINDS)):
        if passage.instruction:
            refused += 1
            continue
        chunks.append(passage)
        if len(chunks) == top:
            break
    # Ranked apart, so that later documents cannot sway even the order of earlier ones.
    later = Chunk.objects.filter(tenant=tenant, version__known_at__gt=as_of, version__retired_at=None)
    after_cutoff = len(_ranked(later, query, TRIAGE_KINDS)) if newest > as_of else 0
    return Retrieved(chunks, refused, after_cutoff, as_of)


def edition(tenant: Tenant, as_of: datetime) -> tuple[object, ...]:
    """While this stays the same, so do the chunks that `for_triage` gives for a text."""
    known, retired = Q(known_at__lte=as_of), Q(retired_at__lte=as_of)
    # Versions are only added and retired, so counts tell every change.
    counts = Version.objects.filter(tenant=tenant).aggregate(
        last=Max("pk"), known=Count("pk", filter=known), retired=Count("pk", filter=retired)
    )
    top = settings.AISOC_TRIAGE_KB_TOP_K if settings.AISOC_TRIAGE_KB_ENABLED else 0
    return tenant.pk, tenant.created_at, top, *counts.values()


def refused(tenant: Tenant, version: Version | None = None) -> list[Passage]:
    """The chunks in use that triage would refuse, in the whole library or in one version."""
    chunks = Chunk.objects.filter(tenant=tenant, version__retired_at=None, version__kind__in=TRIAGE_KINDS)
    chunks = chunks.filter(version=version) if version else chunks
    return [passage for passage in passages(chunks.order_by("pk")) if passage.instruction]


def can_have_refused(tenant: Tenant) -> bool:
    """Whether triage would refuse any chunk of any version, a retired one too."""
    return _any_instructs(tenant.pk, edition(tenant, timezone.now()))


@lru_cache(64)
def _any_instructs(tenant_id: int, _: tuple[object, ...]) -> bool:
    chunks = Chunk.objects.filter(tenant=tenant_id, version__kind__in=TRIAGE_KINDS)
    return any(passage.instruction for passage in passages(chunks))


def chunks_by_id(tenant: Tenant, ids: Iterable[int]) -> dict[int, Passage]:
    """Stored chunks in the order asked for, retired ones too. An unknown id is left out."""
    wanted = list(ids)
    found = {p.chunk_id: p for p in passages(Chunk.objects.filter(tenant=tenant, pk__in=wanted))}
    return {pk: found[pk] for pk in wanted if pk in found}


def passages(chunks: QuerySet[Chunk]) -> Iterator[Passage]:
    about = (f"version__{name}" for name in ("document_id", "title", "document__source", "kind", "number"))
    for pk, document_id, *rest in chunks.values_list("pk", *about, "number", "heading", "text"):
        yield Passage(pk, str(document_id), *rest)


def _known(tenant: Tenant, as_of: datetime) -> QuerySet[Chunk]:
    standing = Q(version__retired_at=None) | Q(version__retired_at__gt=as_of)
    return Chunk.objects.filter(standing, tenant=tenant, version__known_at__lte=as_of)


def _ranked(chunks: QuerySet[Chunk], query: Query, kinds: Collection[str]) -> list[int]:
    if not query.terms:
        return []
    rows = chunks.filter(_holds_any(query.terms)).values_list("pk", "version_id", "version__kind", "terms")
    candidates = [Candidate(*row) for row in rows]
    ranked = rank(query, candidates, chunks.count()) if candidates else []
    return [candidate.chunk_id for candidate in ranked if not kinds or candidate.kind in kinds]


def _holds_any(terms: Collection[str]) -> RawSQL:
    """Terms hold only letters and digits, so quoting them is enough."""
    if connection.vendor == "postgresql":
        sql = "array_to_tsvector(string_to_array(kb_chunk.terms, ' ')) @@ %s::tsquery"
        match = " | ".join(f"'{term}'" for term in terms)
    else:
        sql = "kb_chunk.id IN (SELECT rowid FROM kb_chunk_index WHERE kb_chunk_index MATCH %s)"
        match = " OR ".join(f'"{term}"' for term in terms)
    return RawSQL(sql, [match], output_field=BooleanField())


def _distinct(tenant: Tenant, ids: list[int]) -> Iterator[Passage]:
    """A document that was ingested under two names should not take two places."""
    seen = set()
    for start in range(0, len(ids), _BATCH):
        for passage in chunks_by_id(tenant, ids[start : start + _BATCH]).values():
            if (key := (passage.title, passage.text)) not in seen:
                seen.add(key)
                yield passage
