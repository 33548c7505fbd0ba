"""An investigation as JSON."""

from typing import Any

from triage.engine.audit import tables_hash
from triage.formats.times import iso
from triage.models import Investigation
from triage.store import ledgers


def describe(investigation: Investigation) -> dict[str, Any]:
    ledger = ledgers.load(investigation)
    episode = investigation.episode
    return {
        "episode": str(episode.pk),
        "case": str(episode.case_id) if episode.case_id else None,
        "investigation": str(investigation.pk),
        "disposition": investigation.disposition,
        "p_attack": investigation.p_attack,
        "hypothesis": investigation.hypothesis,
        "reason": investigation.reason,
        "notice": investigation.notice or None,
        "model": investigation.model or None,
        "tokens": investigation.tokens,
        "tables": tables_hash(ledger),
        "evidence_as_of": iso(investigation.evidence_as_of),
        "knowledge_as_of": iso(investigation.knowledge_as_of.timestamp()),
        "ledger": [entry.as_json() for entry in ledger],
        "citations": [chunk | {"document_id": str(chunk["document_id"])} for chunk in ledger.citations()],
        "runbooks_refused_for_injection": sum(
            e.data.get("refused", 0) for e in ledger if e.role == "runbooks"
        ),
    }
