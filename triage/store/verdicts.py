"""Writes a batch of counted verdicts, and reads a case's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import NamedTuple
from zlib import crc32

from triage.engine.investigation import Finding
from triage.engine.summary import Part
from triage.store import dictionaries, packs, sql


class Judged(NamedTuple):
    episode: int
    alerts: int  # how many it had when it was read
    as_of: float
    finding: Finding
    updates: int | None = None  # how often a vendor had changed its alerts by then


class Written(NamedTuple):
    """A new investigation, and what its episode's row is to say of that."""

    investigation: int
    finished: int
    due_at: float | None
    due_because: str


class Standing(NamedTuple):
    """An episode's verdict from now on."""

    episode: int
    investigation: int
    finding: Finding
    strong: bool = False
    serious: bool = False
    story: int | None = None
    heft: float = 0


def insert(tenant_id: int, knowledge_as_of: object, findings: Sequence[Judged]) -> list[Written]:
    """Stores investigations with their ledgers. Give what it returns to `stand`.

    An episode that has grown or been updated since it was read stays due.
    """
    with inserting(tenant_id, knowledge_as_of, findings) as written:
        return written


@contextmanager
def inserting(tenant_id: int, knowledge_as_of: object, findings: Sequence[Judged]) -> Iterator[list[Written]]:
    """As `insert`, but the ledgers are stored only once the caller is done. Until then, use no pack."""
    among, wanted = sql.among(judged.episode for judged in findings)
    columns = (
        f"id, rule_id, alert_count, {sql.whole_number('profile', 'updates')}, finished, due_at, due_because"
    )
    statement = f"SELECT {columns} FROM triage_episode WHERE id {among}"
    stored = {row[0]: row[1:] for row in sql.rows(statement, wanted)}
    ids = sql.reserve_ids("triage_investigation", len(findings))
    alike = sorted(
        zip(ids, findings, strict=True),
        key=lambda pair: (stored[pair[1].episode][0], pair[1].finding.p_attack),
    )
    ledgers = ((id_, judged.finding.ledger) for id_, judged in alike)
    with packs.writing(tenant_id, "triage_investigation", ledgers) as pack:
        _insert_rows(tenant_id, knowledge_as_of, dict(zip(ids, findings, strict=True)), pack)
        yield [_written(id_, one, *stored[one.episode][1:]) for id_, one in zip(ids, findings, strict=True)]


def _insert_rows(
    tenant_id: int, knowledge_as_of: object, findings: Mapping[int, Judged], pack: Mapping[int, int]
) -> None:
    decisions = (judged.finding.decision for judged in findings.values())
    reasons = dictionaries.compress_texts(tenant_id, [(_topic(one.rule), one.text) for one in decisions])
    investigations = []
    for reason, (id_, (episode, _, as_of, finding, _)) in zip(reasons, findings.items(), strict=True):
        decision = finding.decision
        notice = decision.text if decision.rule == "failure" else ""
        verdict = (decision.disposition, finding.p_attack)
        told = (finding.hypothesis, reason, decision.rule, notice, finding.ledger.head, pack[id_])
        investigations.append(
            (id_, tenant_id, episode, as_of, knowledge_as_of, *verdict, *told, "done", "", 0, 0)
        )
    sql.insert(
        "triage_investigation",
        "id, tenant_id, episode_id, evidence_as_of, knowledge_as_of, disposition, p_attack, hypothesis, "
        "reason, gate_rule, notice, head, pack_id, status, model, tokens, attempts",
        investigations,
    )


def _written(
    id_: int, judged: Judged, alerts: int, updates: int | None, finished: int, due_at: float, because: str
) -> Written:
    """Takes what the episode's row says now."""
    if alerts == judged.alerts and judged.updates in (None, updates or 0):
        return Written(id_, finished + 1, None, "")
    return Written(id_, finished + 1, due_at, because)


@cache
def _topic(gate_rule: str) -> int:
    """Below those of profiles and steps."""
    return -1 - crc32(gate_rule.encode())


def stand(verdicts: Sequence[Standing], written: Sequence[Written] = ()) -> None:
    """`written` has one for each verdict, if they are new. So each row is changed once."""
    columns = "investigation_id, disposition, p_attack, strong, serious, story_id, heft"
    counts: list[sql.Row] = [each[1:] for each in written] or [()] * len(verdicts)
    sql.update(
        "triage_episode",
        f"finished, due_at, due_because, {columns}" if written else columns,
        [
            (*count, pk, finding.decision.disposition, finding.p_attack, *rest, episode)
            for (episode, pk, finding, *rest), count in zip(verdicts, counts, strict=True)
        ],
    )


def hold(starts: Mapping[int, float]) -> dict[int, float]:
    """Holds signatures from these instants. Returns those that were not held so early."""
    among, wanted = sql.among(starts)
    before = (
        sql.rows(f"SELECT id, held_since FROM triage_signature WHERE id {among}", wanted) if starts else []
    )
    held = {pk: starts[pk] for pk, since in before if since is None or starts[pk] < since}
    sql.update("triage_signature", "held_since", [(time, pk) for pk, time in held.items()])
    return held


def count_finished(episode_id: int) -> None:
    """Call it in the transaction that finishes an investigation outside a batch."""
    sql.each("UPDATE triage_episode SET finished = finished + 1 WHERE id = %s", [(episode_id,)])


def of_case(tenant_id: int, case_id: int) -> list[Part]:
    return of_cases(tenant_id, [case_id])[case_id]


def of_cases(tenant_id: int, cases: Sequence[int]) -> dict[int, list[Part]]:
    """Read after every batch that touches a case, to which a flood may bring 100,000 episodes."""
    among, wanted = sql.among(cases)
    statement = f"""SELECT e.case_id, e.id, r.title, h.name, e.start, e."end", e.alert_count, e.serious,
        e.disposition, e.p_attack, e.strong, i.reason, i.gate_rule, e.heft, h.kind, s.id,
        coalesce(NOT s.ranked, FALSE),
        CAST(e.profile AS text) FROM triage_episode e
        JOIN triage_rule r ON r.id = e.rule_id JOIN triage_host h ON h.id = e.host_id
        LEFT JOIN triage_investigation i ON i.id = e.investigation_id
        LEFT JOIN triage_story s ON s.id = e.story_id AND s.repeat AND s.case_id = e.case_id
        WHERE e.case_id {among} AND e.tenant_id + 0 = %s"""
    parts: dict[int, list[Part]] = {case: [] for case in cases}
    for case, *columns, text in sql.rows(statement, wanted, tenant_id):
        title, signals, tactics = _gist(text)
        columns[1], columns[10] = title or columns[1], _reason(columns[10])
        parts[case].append(Part(*columns, signals, tactics))  # type: ignore[call-arg]
    return parts


_reason = lru_cache(2048)(dictionaries.text)


@lru_cache(2048)  # batch after batch sums up the same cases
def _gist(profile: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    whole = dictionaries.loads(profile)
    return whole.get("title", ""), tuple(whole.get("signals", ())), tuple(whole.get("tactics", ()))
