"""A host's grave weaknesses, as background to what happens on it. They never move a verdict."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache, partial

from aisoc.tenancy.models import Tenant
from triage.engine.ledger import Ledger
from triage.engine.policy import SEVERE
from triage.engine.words import clip, listing
from triage.evidence.past import Past
from triage.evidence.subject import Adviser, Subject
from triage.store import sql
from triage.store.together import Together

MOST_NAMED = 5


def source(tenant: Tenant, knowledge_as_of: datetime) -> Adviser:
    """Findings come from alerts, so they follow the evidence clock and not the knowledge clock."""

    @lru_cache(1)
    def by_host(past: Past) -> Together[int, list[sql.Row]]:
        found = Together[int, list[sql.Row]](partial(_weaknesses, tenant.pk), [])
        found.expect(past.hosts)
        return found

    def advise(subject: Subject, ledger: Ledger) -> None:
        known = by_host(subject.past)[subject.host_id]
        if not known or subject.profile.posture:
            return
        if names := tuple([name for name, since in known if since <= subject.as_of]):
            text, worst = _said(names)
            ledger.append("context", "posture", text, facts={"weaknesses": len(names), "worst": worst})

    return advise


def _weaknesses(tenant_id: int, hosts: Iterable[int]) -> dict[int, list[sql.Row]]:
    """Each one's name, and since when it is known."""
    among, wanted = sql.among(hosts)
    statement = f"""SELECT host_id, p.name, first_seen FROM triage_posture p CROSS JOIN triage_host h
        WHERE host_id {among} AND failing AND severity IN (%s, %s) AND p.tenant_id + 0 = %s
        AND h.id = host_id AND h.kind = 'host' ORDER BY severity, p.name"""
    return sql.grouped(sql.rows(statement, wanted, *SEVERE, tenant_id))


@lru_cache(1024)
def _said(names: tuple[str, ...]) -> tuple[str, list[str]]:
    shown = [clip(name, 80) for name in names]
    noun = "weakness" if len(names) == 1 else "weaknesses"
    return f"{len(names):,} known {noun} on this host: {listing(shown)}.", shown[:MOST_NAMED]
