"""A host's grave weaknesses, as background to what happens on it. They never move a verdict."""

from collections import defaultdict
from datetime import datetime
from functools import lru_cache

from aisoc.tenancy.models import Tenant
from triage.engine.ledger import Ledger
from triage.engine.policy import SEVERE
from triage.engine.words import clip, listing
from triage.evidence.past import Past
from triage.evidence.subject import Adviser, Subject
from triage.store import sql

MOST_NAMED = 5


def source(tenant: Tenant, knowledge_as_of: datetime) -> Adviser:
    """Findings come from alerts, so they follow the evidence clock and not the knowledge clock."""

    @lru_cache(1)
    def by_host(past: Past) -> dict[int, list[tuple[str, float]]]:
        among, hosts = sql.among(past.hosts)
        statement = f"""SELECT host_id, p.name, first_seen FROM triage_posture p CROSS JOIN triage_host h
            WHERE host_id {among} AND failing AND severity IN (%s, %s) AND p.tenant_id + 0 = %s
            AND h.id = host_id AND h.kind = 'host' ORDER BY severity, p.name"""
        found = defaultdict(list)
        for host, name, since in sql.rows(statement, hosts, *SEVERE, tenant.pk):
            found[host].append((name, since))
        return dict(found)

    def advise(subject: Subject, ledger: Ledger) -> None:
        if subject.profile.posture:
            return
        known = by_host(subject.past).get(subject.host_id, ())
        if names := [clip(name, 80) for name, since in known if since <= subject.as_of]:
            noun = "weakness" if len(names) == 1 else "weaknesses"
            text = f"{len(names):,} known {noun} on this host: {listing(names)}."
            ledger.append(
                "context", "posture", text, facts={"weaknesses": len(names), "worst": names[:MOST_NAMED]}
            )

    return advise
