"""Makes a finished debate, or a ledger that an analyst added to, its episode's verdict."""

from django.db import transaction

from triage.engine.gate import Decision
from triage.engine.investigation import Finding
from triage.evidence.subject import subjects
from triage.models import Episode, Investigation
from triage.services import cases, linking
from triage.store import ledgers, sql


@transaction.atomic
def publish(investigation: Investigation) -> bool:
    """False if the episode has been investigated again since; the newer verdict then stands."""
    sql.lock_tenant(investigation.tenant_id)
    episodes = Episode.objects.filter(tenant=investigation.tenant_id, pk=investigation.episode_id)
    episode = episodes.select_related("investigation").get()
    current = episode.investigation
    ledger = ledgers.load(investigation)
    investigation.gate_rule = ledger.entries[-1].data["rule"]
    investigation.save(update_fields=["gate_rule"])
    if current is None or investigation.parent_id not in (current.pk, current.parent_id):
        return False
    (subject,) = subjects(investigation.tenant_id, [episode.pk], investigation.evidence_as_of)
    subject.due_because = ""
    episodes.update(
        investigation=investigation, disposition=investigation.disposition, p_attack=investigation.p_attack
    )
    decision = Decision(investigation.disposition, investigation.gate_rule, investigation.reason)
    if episode.case and episode.case.digest_day is not None and decision.disposition == "review":
        cases.refresh(episode.case)
    else:
        finding = Finding(ledger, decision, investigation.p_attack or 0, investigation.hypothesis)
        linking.place(investigation.tenant, [(subject, finding)])
    return True
