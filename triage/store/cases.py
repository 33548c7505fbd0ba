"""Opens, fills and sums up many cases in a few statements. In an outbreak a batch touches hundreds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from django.db import connection
from django.db.models import Field, JSONField
from django.utils import timezone

from triage.engine import payloads
from triage.models import Case, Membership
from triage.store import sql


class Told(NamedTuple):
    """What a case takes from a story."""

    id: int
    score: float
    reason: str
    p_attack: float
    reading: payloads.Reading | None
    evidence: dict[str, float]


Heaviest = dict[tuple[int, str], Told]  # by case and disposition
FIELDS: dict[str, Any] = {field.attname: field for field in Case._meta.concrete_fields}


def opener(tenant_id: int) -> Callable[[float, float, int | None], int]:
    """Gives a function that opens an empty case from a start to an end, after another, and returns its id."""
    blank = Case(tenant_id=tenant_id)
    own = ("id", "start", "end", "follows_id")
    fields = [field for name, field in FIELDS.items() if name not in own and not field.has_db_default()]
    values = [field.get_db_prep_save(field.pre_save(blank, True), connection) for field in fields]
    names = [*own[1:], *(field.column for field in fields)]
    columns, places = ", ".join(f'"{name}"' for name in names), ", ".join("%s" for _ in names)
    statement = f"INSERT INTO triage_case ({columns}) VALUES ({places}) RETURNING id"
    return lambda start, end, follows: sql.rows(statement, start, end, follows, *values)[0][0]


def of_episodes(tenant_id: int, episodes: Iterable[int]) -> dict[int, int | None]:
    among, ids = sql.among(episodes)
    statement = f"SELECT id, case_id FROM triage_episode WHERE id {among} AND tenant_id + 0 = %s"
    return dict(sql.rows(statement, ids, tenant_id))


def size(case: int) -> int:
    return int(sql.rows("SELECT count(*) FROM triage_episode WHERE case_id = %s", case)[0][0])


def unsummed(tenant_id: int) -> dict[int, float]:
    """Each with since when."""
    statement = "SELECT id, unsummed_since FROM triage_case WHERE tenant_id = %s AND NOT (summed IS NULL)"
    return dict(sql.rows(statement, tenant_id))


def arranged(tenant_id: int, cases: Collection[int]) -> dict[int, int]:
    """The episodes that an analyst put in these cases, each with its case."""
    among, ids = sql.among(cases)
    statement = f"""SELECT episode_id, case_id FROM triage_membership
        WHERE case_id {among} AND by_analyst AND left_at IS NULL AND tenant_id + 0 = %s"""
    return dict(sql.rows(statement, ids, tenant_id)) if cases else {}


def move(tenant_id: int, moves: Sequence[tuple[int, int | None, str]]) -> None:
    """Each gives one of the tenant's episodes, its new case if it has one, and the reason."""
    if not moves:
        return
    now, worded = _now(), Membership._meta.get_field("reason").get_prep_value
    among, ids = sql.among(episode for episode, _, _ in moves)
    statement = f"UPDATE triage_membership SET left_at = %s WHERE episode_id {among} AND left_at IS NULL"
    sql.each(statement, [(now, ids)])
    sql.update("triage_episode", "case_id", [(case, episode) for episode, case, _ in moves])
    sql.insert(
        "triage_membership",
        "tenant_id, case_id, episode_id, reason, by_analyst, joined_at",
        [(tenant_id, case, episode, worded(why), False, now) for episode, case, why in moves if case],
    )


def merge(tenant_id: int, into: int, other: int) -> None:
    """All of a merge but the episodes. In an outbreak a batch makes dozens."""
    for statement in (
        "UPDATE triage_story SET case_id = %s WHERE case_id = %s",
        "UPDATE triage_caseaction SET case_id = %s WHERE case_id = %s AND kind = 'comment'",
        "UPDATE triage_case SET status = 'merged', merged_into_id = %s WHERE id = %s",
    ):
        sql.each(f"{statement} AND tenant_id + 0 = %s", [(into, other, tenant_id)])
    statement = """UPDATE triage_case SET assignee_id = (SELECT assignee_id FROM triage_case WHERE id = %s)
        WHERE id = %s AND assignee_id IS NULL AND tenant_id + 0 = %s"""
    sql.each(statement, [(other, into, tenant_id)])


def heaviest_stories(tenant_id: int, cases: Collection[int]) -> Heaviest:
    among, ids = sql.among(cases)
    statement = f"""SELECT case_id, disposition, id, score, reason, p_attack, CAST(reading AS text),
        CAST(evidence AS text) FROM triage_story WHERE id IN (SELECT id FROM (
            SELECT id, row_number() OVER (PARTITION BY case_id, disposition ORDER BY score DESC, id) AS place
            FROM triage_story WHERE case_id {among} AND tenant_id + 0 = %s) AS ranked WHERE place = 1)"""
    return {
        (case, disposition): Told._make((*told, orjson.loads(reading or "null"), orjson.loads(evidence)))
        for case, disposition, *told, reading, evidence in sql.rows(statement, ids, tenant_id)
    }


def save(changes: Iterable[tuple[Case, Mapping[str, Any]]]) -> None:
    """Gives each case these values, in memory and in the database."""
    now, stamp = timezone.now(), _now()
    rows = defaultdict(list)
    for case, values in changes:
        for name, value in (*values.items(), ("changed_at", now)):
            setattr(case, name, value)
        rows[tuple(values)].append((*(_stored(FIELDS[n], v) for n, v in values.items()), stamp, case.pk))
    for names, alike in rows.items():
        sql.update("triage_case", ", ".join(f'"{name}"' for name in (*names, "changed_at")), alike)


def _stored(field: "Field[Any, Any]", value: object) -> object:
    return orjson.dumps(value).decode() if isinstance(field, JSONField) else value


def _now() -> object:
    return connection.ops.adapt_datetimefield_value(timezone.now())
