"""The runbook chunks that bear on an episode, as [KB1] and on."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache

from aisoc.tenancy.models import Tenant
from kb.runbooks.retrieval import Retrieved, edition, for_triage
from triage.engine import payloads
from triage.engine.ledger import Ledger
from triage.engine.profile import Profile
from triage.engine.signals.topics import TOPICS
from triage.engine.words import count, listing
from triage.evidence.subject import Adviser, Subject

MOST_REMEMBERED = 500  # queries


@lru_cache(32)
def _answers(_: tuple[object, ...]) -> dict[str, Retrieved]:
    """For one edition of a tenant's library. Most batches ask what the one before did."""
    return {}


def _remembering(tenant: Tenant, as_of: datetime) -> Callable[[str], Retrieved]:
    answers = _answers(edition(tenant, as_of))
    if len(answers) > MOST_REMEMBERED:
        answers.clear()
    return lambda text: answers.get(text) or answers.setdefault(text, for_triage(tenant, text, as_of))


def query(profile: Profile, title: str) -> str:
    return _query(tuple(profile.signals), title, tuple(profile.techniques))


@lru_cache(4096)
def _query(signals: tuple[str, ...], title: str, techniques: tuple[str, ...]) -> str:
    profile = Profile(signals=dict.fromkeys(signals, ""))
    shown = [signal.name for signal in profile.known_signals(True) or profile.known_signals(False)]
    topics = [TOPICS[signal.name] for signal in profile.known_signals(True) if signal.name in TOPICS]
    return " ".join(dict.fromkeys([*topics, *shown, title, *techniques]))


def source(
    tenant: Tenant,
    knowledge_as_of: datetime,
    fetch: Callable[[Tenant, str, datetime], Retrieved] | None = None,
) -> Adviser:
    """A replay gives its own `fetch`, which checks each reply against the cutoff."""
    retrieve = (
        cache(lambda text: fetch(tenant, text, knowledge_as_of))
        if fetch
        else _remembering(tenant, knowledge_as_of)
    )

    def advise(subject: Subject, ledger: Ledger) -> None:
        found = retrieve(query(subject.profile, subject.title))
        if not found.chunks and not found.refused:
            return
        chunks: list[payloads.Chunk] = [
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
