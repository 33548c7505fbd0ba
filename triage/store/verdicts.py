"""Writes a batch of counted verdicts."""

from collections.abc import Iterable, Mapping, Sequence

from triage.engine.investigation import Finding
from triage.store import sql


def write(
    tenant_id: int,
    knowledge_as_of: object,
    findings: Sequence[tuple[int, float, Finding]],
    held: Mapping[int, float],
) -> list[int]:
    """Takes each episode's id, instant and finding, and returns the ids of the investigations."""
    ids = sql.reserve_ids("triage_investigation", len(findings))
    investigations, episodes = [], []
    for id_, (episode, as_of, finding) in zip(ids, findings, strict=True):
        decision = finding.decision
        notice = decision.text if decision.rule == "failure" else ""
        verdict = (decision.disposition, finding.p_attack)
        told = (finding.hypothesis, decision.text, decision.rule, notice, finding.ledger.head)
        investigations.append(
            (id_, tenant_id, episode, as_of, knowledge_as_of, *verdict, *told, "done", "", 0, 0)
        )
        episodes.append((id_, *verdict, decision.strong, None, "", episode))
    sql.insert(
        "triage_investigation",
        "id, tenant_id, episode_id, evidence_as_of, knowledge_as_of, disposition, p_attack, hypothesis, "
        "reason, gate_rule, notice, head, status, model, tokens, attempts",
        investigations,
    )
    sql.update(
        "triage_episode", "investigation_id, disposition, p_attack, strong, due_at, due_because", episodes
    )
    sql.update("triage_signature", "held_since", [(time, id_) for id_, time in held.items()])
    count_finished(episode for episode, _, _ in findings)
    return ids


def count_finished(episode_ids: Iterable[int]) -> None:
    """Call it in the transaction that finishes an investigation of each."""
    among, ids = sql.among(episode_ids)
    sql.each(f"UPDATE triage_episode SET finished = finished + 1 WHERE id {among}", [(ids,)])
