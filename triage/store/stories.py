"""Reads and writes stories and their judgements."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from operator import attrgetter

import orjson
from django.db import connection

from triage.engine import ledger_text, policy
from triage.engine.ledger import Entry, Ledger
from triage.engine.stories.judging import Judged
from triage.engine.stories.step import Step
from triage.engine.stories.story import Story
from triage.engine.stories.weights import Thresholds
from triage.engine.words import DAY
from triage.models.stories import CaseDebate, Judgement
from triage.store import dictionaries, packs, sql

MOST_FOUND, MOST_QUEUED = 20, 100  # for each key, the latest
MOST_STEPS = 4000  # kept unpacked, and as many from before
STEPS = 0  # their topic, where that of a profile is its rule
COLUMNS = (
    'start, "end", steps, score, disposition, reason, p_attack, review_at, escalate_at, evidence, '
    "follows_id, after_attack, ranked, combination, lead, reading, raised_by"
)


def near(tenant_id: int, keys: Collection[int], since: float, until: float, kept: bool = False) -> set[int]:
    """The stories that offer one of these keys, within reach of that period. All, or only those `kept`."""
    ids = f"""SELECT k.story_id FROM triage_storykey k CROSS JOIN triage_story s WHERE k.tenant_id = %s
        AND k.key = given.value AND k."end" >= %s AND s.id = k.story_id AND s.start <= %s
        ORDER BY k."end" DESC LIMIT {MOST_FOUND}"""
    where = "WHERE found.disposition <> 'dismiss'" if kept else ""
    return _under(keys, ids, where, tenant_id, since - policy.SAME_THING, until + policy.SAME_THING)


def queued(tenant_id: int, families: Collection[int], escalated: bool = False) -> set[int]:
    """The stories in open cases that have a step of one of these families, however long ago."""
    ids = f"""SELECT k.story_id FROM triage_storykey k CROSS JOIN triage_story s CROSS JOIN triage_case c
        WHERE k.tenant_id = %s AND k.key = given.value AND s.id = k.story_id AND NOT s.repeat
        AND c.id = s.case_id AND c.status IN ('open', 'acknowledged')
        ORDER BY k."end" DESC LIMIT {MOST_QUEUED}"""
    return _under(families, ids, "WHERE found.disposition = 'escalate'" if escalated else "", tenant_id)


def _under(keys: Collection[int], ids: str, where: str, *parameters: object) -> set[int]:
    """Each key is followed only as far as the limit, however many stories offer it."""
    if not keys:
        return set()
    given, parameter = sql.numbers(keys)
    statement = f"SELECT DISTINCT found.id FROM {sql.for_each(given, 'triage_story', ids)} {where}"
    return {row[0] for row in sql.rows(statement, parameter, *parameters)}


def load(tenant_id: int, ids: Iterable[int]) -> list[Story]:
    """Their steps are shared, and must not be changed."""
    among, wanted = sql.among(ids)
    statement = f"""SELECT s.id, s.review_at, s.escalate_at, CAST(s.steps AS text), s.score, s.disposition,
        s.reason, s.p_attack, s.case_id, coalesce(c.status, '') = 'resolved',
        coalesce(c.verdict, '') = 'attack', coalesce(c.gathers, '') <> '', s.repeat,
        s.follows_id, s.after_attack, CAST(s.reading AS text), s.raised_by
        FROM triage_story s LEFT JOIN triage_case c ON c.id = s.case_id
        WHERE s.id {among} AND s.tenant_id + 0 = %s ORDER BY s.id"""
    found = []
    for pk, review, escalate, text, *rest, reading, raised_by in sql.rows(statement, wanted, tenant_id):
        story = Story(pk, Thresholds(review, escalate), list(_unpacked.steps(text)), *rest)
        story.reading, story.raised_by = orjson.loads(reading) if reading else None, raised_by
        found.append(story)
    return found


class Unpacked:
    """The steps of the stories that were read or saved lately, by their text. The next batch meets most."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[Step, ...]] = {}
        self._before: dict[str, tuple[Step, ...]] = {}
        self._size = 0

    def steps(self, text: str) -> tuple[Step, ...]:
        if (found := self._latest.get(text)) is None:
            found = self._before.get(text) or tuple(map(Step.from_json, dictionaries.loads(text)))
            self.keep(text, found)
        return found

    def keep(self, text: str, steps: tuple[Step, ...]) -> None:
        if self._size > MOST_STEPS:
            self._before, self._latest, self._size = self._latest, {}, 0
        self._latest[text] = steps
        self._size += len(steps)


_unpacked = Unpacked()


def evidence(tenant_id: int, story: int) -> dict[str, float]:
    statement = "SELECT CAST(evidence AS text) FROM triage_story WHERE id = %s AND tenant_id + 0 = %s"
    return dict(orjson.loads(sql.rows(statement, story, tenant_id)[0][0]))


def members(tenant_id: int, story: int) -> list[sql.Row]:
    """Each episode with its disposition, and whether it is in an open case where no analyst put it."""
    statement = """SELECT e.id, e.disposition, EXISTS (SELECT 1 FROM triage_membership m
        CROSS JOIN triage_case c WHERE m.episode_id = e.id AND m.left_at IS NULL AND NOT m.by_analyst
        AND c.id = m.case_id AND c.status IN ('open', 'acknowledged'))
        FROM triage_episode e WHERE e.story_id = %s AND e.tenant_id + 0 = %s"""
    return sql.rows(statement, story, tenant_id)


def hand_over(story: int, into: int) -> None:
    """Its episodes become another story's."""
    if story > 0:
        sql.each("UPDATE triage_episode SET story_id = %s WHERE story_id = %s", [(into, story)])


def scores(tenant_id: int, since: float, until: float, most: int) -> dict[int, tuple[float, float]]:
    """The start and score of the period's heaviest stories, by id."""
    statement = """SELECT id, start, score FROM triage_story WHERE tenant_id = %s
        AND start >= %s AND start < %s AND (ranked AND NOT repeat) ORDER BY score DESC LIMIT %s"""
    return {pk: (start, score) for pk, start, score in sql.rows(statement, tenant_id, since, until, most)}


def first_built(tenant_id: int) -> float | None:
    """When the first story was judged, as after an upgrade. 0 if that was on the estate's first day."""
    statement = """SELECT j.evidence_as_of, s.escalate_at FROM triage_judgement j CROSS JOIN triage_story s
        WHERE j.tenant_id = %s AND s.id = j.story_id ORDER BY j.id LIMIT 1"""
    for as_of, escalate_at in sql.rows(statement, tenant_id):
        return 0 if escalate_at == policy.FIRST_DAY_ESCALATION else as_of
    return None


# An escalation that nobody has cleared is no reason to think the next one harmless.
_HARMLESS = """FROM triage_story s LEFT JOIN triage_case c ON c.id = s.case_id WHERE s.tenant_id = %s
    AND s.start BETWEEN %s AND %s AND s.ranked
    AND (c.verdict = 'benign' OR (s.disposition <> 'escalate' AND coalesce(c.verdict, '') = ''))"""


def combinations(tenant_id: int, wanted: Iterable[int], before: float) -> dict[int, int]:
    """How many stories each has had."""
    given, parameter = sql.numbers(wanted)
    few = f"SELECT 1 {_HARMLESS} AND s.combination = given.value LIMIT 100"
    statement = f"SELECT value, (SELECT count(*) FROM ({few}) AS few) FROM ({given}) AS given"
    return dict(sql.rows(statement, tenant_id, before - policy.MEMORY, before, parameter))


def any_cleared(tenant_id: int) -> bool:
    return bool(
        sql.rows("SELECT 1 FROM triage_case WHERE tenant_id = %s AND verdict = 'benign' LIMIT 1", tenant_id)
    )


def cleared_alike(tenant_id: int, family: int, before: float) -> int:
    """The cases, resolved as benign, whose story had a step of this family. A few are enough to know."""
    statement = """SELECT count(*) FROM (SELECT DISTINCT c.id FROM triage_storykey k CROSS JOIN triage_story s
        CROSS JOIN triage_case c WHERE k.tenant_id = %s AND k.key = %s AND k."end" BETWEEN %s AND %s
        AND s.id = k.story_id AND c.id = s.case_id AND c.verdict = 'benign' LIMIT 5) AS few"""
    return sql.rows(statement, tenant_id, family, before - policy.MEMORY, before)[0][0]


def days_led_by(tenant_id: int, leaders: Iterable[int], before: float) -> dict[int, set[float]]:
    """The days on which each had a story."""
    given, parameter = sql.numbers(leaders)
    ids = f"SELECT s.id {_HARMLESS} AND s.lead = given.value LIMIT 500"
    statement = f"SELECT found.lead, found.start FROM {sql.for_each(given, 'triage_story', ids)}"
    starts = sql.grouped(sql.rows(statement, parameter, tenant_id, before - policy.MEMORY, before))
    return {leader: {start // DAY for (start,) in its} for leader, its in starts.items()}


def save(tenant_id: int, stories: Collection[Story], new: Collection[int]) -> None:
    """`new` gives the ids that are reserved but not yet stored."""
    rows = {s.id: _row(s, steps) for s, steps in zip(stories, _steps(tenant_id, stories), strict=True)}
    for story in stories:
        _unpacked.keep(rows[story.id][2], tuple(story.steps))
    sql.update("triage_story", COLUMNS, [(*row, pk) for pk, row in rows.items() if pk not in new])
    sql.insert(
        "triage_story",
        f"id, tenant_id, {COLUMNS}, repeat, judged",
        [(pk, tenant_id, *row, False, 0) for pk, row in rows.items() if pk in new],
    )
    among, ids = sql.among(rows)
    sql.each(f"DELETE FROM triage_storykey WHERE story_id {among} AND tenant_id + 0 = %s", [(ids, tenant_id)])
    keys = [(tenant_id, story.id, *found) for story in stories for found in story.keys().items()]
    sql.insert("triage_storykey", 'tenant_id, story_id, key, "end"', keys)


def _steps(tenant_id: int, stories: Collection[Story]) -> Iterator[str]:
    """SQL still sees whether a step has a floor or is young, for `queue_length`."""
    told = [[orjson.Fragment(step.as_text()) for step in story.steps] for story in stories]
    packed = iter(dictionaries.compress(tenant_id, [(STEPS, steps) for steps in told if steps]))
    for steps in (story.steps for story in stories):
        plain = {key: 1 for key in ("floor", "young") if any(map(attrgetter(key), steps))}
        yield orjson.dumps({**plain, dictionaries.PACKED: next(packed)} if steps else []).decode()


def _row(story: Story, told: str) -> sql.Row:
    steps = story.steps
    return (
        story.start if steps else 0,
        story.end if steps else 0,
        told,
        story.score,
        story.disposition,
        story.reason,
        story.p_attack,
        *story.thresholds,
        orjson.dumps({name: round(value, 3) for name, value in story.evidence.items() if value}).decode(),
        story.follows,
        bool(story.after_attack),
        story.ranked,
        story.combination,
        story.leader if steps else 0,
        orjson.dumps(story.reading).decode() if story.reading else None,
        story.raised_by,
    )


def record(tenant_id: int, now: datetime, as_of: float, judged: Collection[tuple[int, Judged]]) -> None:
    made_at = connection.ops.adapt_datetimefield_value(now)
    made = dict(zip(sql.reserve_ids("triage_judgement", len(judged)), judged, strict=True))
    pack = packs.write(tenant_id, "triage_judgement", ((id_, one.ledger) for id_, (_, one) in made.items()))
    sql.insert(
        "triage_judgement",
        "id, tenant_id, story_id, made_at, evidence_as_of, disposition, p_attack, reason, "
        "entries, head, pack_id",
        [
            (
                *(id_, tenant_id, pk, made_at, as_of, one.decision.disposition, one.p_attack),
                *(one.decision.text, "", one.ledger.head, pack[id_]),
            )
            for id_, (pk, one) in made.items()
        ],
    )
    among, ids = sql.among(pk for pk, _ in judged)
    sql.each(f"UPDATE triage_story SET judged = judged + 1 WHERE id {among}", [(ids,)])


def packed(ledger: Ledger) -> str:
    return orjson.dumps([(entry.kind, entry.body, entry.hash) for entry in ledger]).decode()


def latest(tenant_id: int, story: int) -> Judgement | None:
    return Judgement.objects.filter(tenant=tenant_id, story=story).order_by("pk").last()


def ledger(judgement: Judgement | CaseDebate) -> Ledger:
    return Ledger(Entry.stored(seq, *row) for seq, row in enumerate(orjson.loads(judgement.entries), 1))


def entries_as_text(judgement: Judgement) -> str:
    """What `Judgement.entries` gives for a packed ledger."""
    return texts(judgement.tenant_id, [judgement]).get(judgement.pk, "[]")


def texts(tenant_id: int, judgements: Iterable[Judgement]) -> dict[int, str]:
    """`entries` of each packed one, with each pack opened once."""
    places = [(one.pk, one.pack_id) for one in judgements if one.pack_id and not vars(one).get("entries")]
    return {
        pk: orjson.dumps([entry[1:] for entry in ledger_text.entries(text)]).decode()
        for pk, text in packs.read(tenant_id, places)
    }


def remove_judgements(tenant_id: int, stories: Collection[int]) -> int:
    """Hold the tenant's lock. Call it before deleting stories too, or their ledgers would linger."""
    judgements = Judgement.objects.filter(story__in=stories)
    packs.drop(tenant_id, judgements.filter(pack__isnull=False).values_list("pk", "pack"))
    return judgements.only("pk").delete()[1].get(Judgement._meta.label, 0)
