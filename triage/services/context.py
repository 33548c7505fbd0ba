"""What the organisation knows, written into the ledger before the probes run.

A source is called once for a batch, with the tenant and the knowledge clock. It returns a function
that appends `context` entries for one episode, or None if it has nothing to say. An entry may carry
`marks` for the gate, and `requires`, the names of probes that must run before a dismissal.
"""

from collections.abc import Callable
from datetime import datetime
from functools import cache

from aisoc.tenancy.models import Tenant
from kb.runbooks.retrieval import for_triage
from triage.engine.ledger import Ledger
from triage.engine.words import count, listing
from triage.evidence.subject import Subject

Adviser = Callable[[Subject, Ledger], None]
Source = Callable[[Tenant, datetime], Adviser | None]


def runbooks(tenant: Tenant, knowledge_as_of: datetime) -> Adviser:
    retrieve = cache(lambda query: for_triage(tenant, query, knowledge_as_of))

    def advise(subject: Subject, ledger: Ledger) -> None:
        profile = subject.profile
        shown = [signal.name for signal in profile.known_signals(True) or profile.known_signals(False)]
        found = retrieve(" ".join([*shown, subject.title, *profile.techniques]))
        if not found.chunks and not found.refused:
            return
        chunks = [
            {
                "marker": f"KB{number}",
                "document_id": chunk.document_id,
                "title": chunk.title,
                "chunk": chunk.chunk,
                "chunk_id": chunk.chunk_id,
            }
            for number, chunk in enumerate(found.chunks, 1)
        ]
        titles = list(dict.fromkeys(f"“{chunk.title}”" for chunk in found.chunks))
        said = [f"Guidance from {listing(titles)}."] if titles else []
        if found.refused:
            said.append(f"{count(found.refused, 'runbook chunk')} withheld for trying to instruct the model.")
        ledger.append("context", "runbooks", " ".join(said), chunks=chunks, refused=found.refused)

    return advise


SOURCES: dict[str, Source] = {
    "runbooks": runbooks,
}


def advisers(tenant: Tenant, knowledge_as_of: datetime) -> list[Adviser]:
    return [adviser for source in SOURCES.values() if (adviser := source(tenant, knowledge_as_of))]
