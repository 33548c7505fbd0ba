"""Writes a batch of counted verdicts, and reads a case's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import orjson

from triage.engine.investigation import Finding
from triage.engine.story import Part
from triage.store import sql


class Judged(NamedTuple):
    episode: int
    alerts: int  # how many it had when it was read
    as_of: float
    finding: Finding


def write(
    tenant_id: int,
    knowledge_as_of: object,
    findings: Sequence[Judged],
    held: Mapping[int, float],
) -> list[int]:
    """Returns the ids of the investigations. An episode that has grown since it was read stays due."""
    among, wanted = sql.among(judged.episode for judged in findings)
    statement = f"SELECT id, alert_count, finished, due_at, due_because FROM triage_episode WHERE id {among}"
    stored = {row[0]: row[1:] for row in sql.rows(statement, wanted)}
    ids = sql.reserve_ids("triage_investigation", len(findings))
    investigations, episodes = [], []
    for id_, (episode, alerts, as_of, finding) in zip(ids, findings, strict=True):
        decision = finding.decision
        notice = decision.text if decision.rule == "failure" else ""
        verdict = (decision.disposition, finding.p_attack)
        told = (finding.hypothesis, decision.text, decision.rule, notice, finding.ledger.head)
        investigations.append(
            (id_, tenant_id, episode, as_of, knowledge_as_of, *verdict, *told, "done", "", 0, 0)
        )
        alerts_now, finished, *due = stored[episode]
        still_due = (None, "") if alerts_now == alerts else due
        episodes.append((id_, *verdict, decision.strong, finished + 1, *still_due, episode))
    sql.insert(
        "triage_investigation",
        "id, tenant_id, episode_id, evidence_as_of, knowledge_as_of, disposition, p_attack, hypothesis, "
        "reason, gate_rule, notice, head, status, model, tokens, attempts",
        investigations,
    )
    sql.update(
        "triage_episode",
        "investigation_id, disposition, p_attack, strong, finished, due_at, due_because",
        episodes,
    )
    sql.update("triage_signature", "held_since", [(time, id_) for id_, time in held.items()])
    return ids


def count_finished(episode_id: int) -> None:
    """Call it in the transaction that finishes an investigation outside a batch."""
    sql.each("UPDATE triage_episode SET finished = finished + 1 WHERE id = %s", [(episode_id,)])


def of_case(tenant_id: int, case_id: int) -> list[Part]:
    """Read after every batch that touches the case, to which a flood may bring 100,000 episodes."""
    statement = """SELECT e.id, r.title, h.name, e.start, e."end", e.alert_count, e.serious, e.disposition,
        e.p_attack, e.strong, i.reason, i.gate_rule, CAST(e.profile AS text) FROM triage_episode e
        JOIN triage_rule r ON r.id = e.rule_id JOIN triage_host h ON h.id = e.host_id
        LEFT JOIN triage_investigation i ON i.id = e.investigation_id
        WHERE e.case_id = %s AND e.tenant_id + 0 = %s"""
    parts = []
    for *columns, text in sql.rows(statement, case_id, tenant_id):
        profile = orjson.loads(text)
        parts.append(Part(*columns, tuple(profile.get("signals", ())), tuple(profile.get("tactics", ()))))  # type: ignore[call-arg]
    return parts
