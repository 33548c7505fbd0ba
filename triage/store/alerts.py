"""Writes a batch of alerts: their blocks, episodes and history counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import orjson
from django.db import connection

from triage.due import CHANGED, Cause
from triage.engine import shapes
from triage.engine.behaviour import actor_key, origin
from triage.engine.policy import LONGEST, QUIET, SETTLE
from triage.engine.words import HOUR
from triage.fields.records import Alert
from triage.store import blocks, edges, mentions, posture, prevalence, profiles, sql
from triage.store.grouping import Run
from triage.store.subjects import Subjects, Whom

MOST_CACHED = 50_000
Identified = tuple[int, Alert]


def stored_episodes(tenant_id: int, batch: Sequence[Identified]) -> dict[int, int]:
    """The episode of each alert that is already stored, by identity."""
    times = [alert.time for _, alert in batch]
    edge = (
        "(SELECT time FROM triage_storedalert WHERE tenant_id = %s AND time BETWEEN %s AND %s ORDER BY time"
    )
    window = (tenant_id, min(times), max(times))
    ((first, last),) = sql.rows(f"SELECT {edge} LIMIT 1), {edge} DESC LIMIT 1)", *window, *window)
    # Most often nothing is stored in the batch's time, or only at its very start.
    doubtful = [(a.time, identity) for identity, a in batch if first is not None and first <= a.time <= last]
    if not doubtful:
        return {}
    if connection.vendor == "postgresql":
        given = "SELECT * FROM unnest(%s::float8[], %s::bigint[]) AS pair (time, identity)"
        parameters = [sql.array(column) for column in zip(*doubtful, strict=True)]
    else:
        # Microseconds, because SQLite may read a decimal fraction one bit differently.
        given = """SELECT json_extract(value, '$[0]') / 1e6 AS time, json_extract(value, '$[1]') AS identity
            FROM json_each(%s)"""
        parameters = [orjson.dumps([(round(time * 1e6), identity) for time, identity in doubtful]).decode()]
    # Not a join, for which a planner without statistics would read all of the tenant's alerts.
    statement = f"""SELECT identity, (SELECT episode_id FROM triage_storedalert a
        WHERE a.tenant_id = %s AND a.time = given.time AND a.identity = given.identity)
        FROM ({given}) AS given"""
    return {identity: found for identity, found in sql.rows(statement, tenant_id, *parameters) if found}


class Writer:
    """Keeps ids between the batches of one file. Call `write` under the lock on alerts."""

    def __init__(self, tenant_id: int) -> None:
        self.tenant_id = tenant_id
        self.subjects = Subjects(tenant_id)
        self.rules: dict[tuple[str, str | None], int] = {}
        self.signatures: dict[tuple[int, int, str], int] = {}

    def write(self, batch: Sequence[Identified]) -> dict[int, int]:
        """Stores alerts that are not stored yet, and returns each one's episode by identity."""
        if len(self.signatures) + len(self.rules) > MOST_CACHED:
            self.signatures.clear()
            self.rules.clear()
        batch = sorted(batch, key=lambda pair: pair[1].time)
        alerts = [alert for _, alert in batch]
        with blocks.writing(self.tenant_id, alerts) as places:
            runs = self.file(alerts)
        sql.insert(
            "triage_storedalert",
            "tenant_id, time, identity, episode_id, block_id, position",
            [
                (self.tenant_id, alert.time, identity, run.id, *place)
                for (identity, alert), run, place in zip(batch, runs, places, strict=True)
            ],
        )
        return {identity: run.id for (identity, _), run in zip(batch, runs, strict=True)}

    def file(self, alerts: Sequence[Alert]) -> list[Run]:
        """Takes alerts in time order into episodes and history, and returns each one's episode."""
        self._add_rules(alerts)
        about = self.subjects.of(alerts)
        signed = [
            (self.rules[posture.rule_of(alert)], whom.subject, self.subjects.actor(alert, whom))
            for alert, whom in zip(alerts, about, strict=True)
        ]
        self._add_signatures(signed, alerts)
        runs = self._group(signed, alerts, about)
        posture.write(self.tenant_id, zip((whom.subject for whom in about), alerts, strict=True))
        hours = Counter(
            (run.rule, run.host, int(a.time // HOUR)) for run, a in zip(runs, alerts, strict=True)
        )
        sql.upsert(
            "triage_activity",
            "tenant_id, rule_id, host_id, hour, alerts",
            [(self.tenant_id, *hour, number) for hour, number in hours.items()],
            "(rule_id, host_id, hour) DO UPDATE SET alerts = triage_activity.alerts + excluded.alerts",
        )
        return runs

    def _ids(self, table: str, columns: str, wanted: dict[int, sql.Row]) -> dict[int, int]:
        """The ids of rows by key, inserting those that are missing."""
        if not wanted:
            return {}
        among, keys = sql.among(wanted)
        ids: dict[int, int] = dict(
            sql.rows(
                f"SELECT key, id FROM {table} WHERE tenant_id = %s AND key {among}", self.tenant_id, keys
            )
        )
        missing = [key for key in wanted if key not in ids]
        ids.update(zip(missing, sql.reserve_ids(table, len(missing)), strict=True))
        sql.insert(
            table,
            f"id, tenant_id, key, {columns}",
            [(ids[k], self.tenant_id, k, *wanted[k]) for k in missing],
        )
        return ids

    def _add_rules(self, alerts: Sequence[Alert]) -> None:
        unseen = {rule: a.format for a in alerts if (rule := posture.rule_of(a)) not in self.rules}
        keys = {rule: shapes.rule_key(*rule) for rule in unseen}
        wanted = {keys[rule]: (rule[0], rule[1] or "", format_) for rule, format_ in reversed(unseen.items())}
        ids = self._ids("triage_rule", "title, vendor_id, format", wanted)
        self.rules.update((rule, ids[key]) for rule, key in keys.items())

    def _add_signatures(self, signed: Sequence[tuple[int, int, str]], alerts: Sequence[Alert]) -> None:
        unseen: dict[tuple[int, int, str], float] = {}
        for signature, alert in zip(signed, alerts, strict=True):
            if signature not in self.signatures:
                unseen.setdefault(signature, alert.time)
        keys = {signature: shapes.key(*signature) for signature in unseen}
        wanted = {keys[signature]: (shapes.VERSION, *signature, time) for signature, time in unseen.items()}
        ids = self._ids("triage_signature", "version, rule_id, host_id, actor, first_seen", wanted)
        self.signatures.update((signature, ids[key]) for signature, key in keys.items())

    def _group(
        self, signed: Sequence[tuple[int, int, str]], alerts: Sequence[Alert], about: Sequence[Whom]
    ) -> list[Run]:
        """Each alert's episode, stored."""
        ids = [self.signatures[signature] for signature in signed]
        stored = self._open_runs(set(ids), alerts[0].time, alerts[-1].time)
        edges.reach_back(stored, ids, alerts)
        latest: dict[int, Run] = {}
        before: list[tuple[Run, dict[Cause, object] | None, int]] = []
        touched: set[int] = set()
        runs = []
        for id_, signature, alert, whom in zip(ids, signed, alerts, about, strict=True):
            time = alert.time
            run = next((run for run in stored[id_] if run.takes(time)), None) if id_ in stored else None
            if run is None:
                run = latest.get(id_)
                if run is None or not run.takes(time):
                    run = latest[id_] = Run(0, id_, *signature, time, time)
                    before.append((run, None, 0))
            elif run.id not in touched:
                touched.add(run.id)
                before.append((run, run.marks(), len(run.profile.entities)))
            run.add(alert, whom.account, whom.source)
            runs.append(run)
        for run, marks, _ in before:
            run.finish()
            causes = (
                [Cause.NEW] if marks is None else [c for c, now in run.marks().items() if now != marks[c]]
            )
            if causes or run.due_at is not None:
                run.due_at = max(run.due_at or 0, run.end + SETTLE)
                if causes and run.due_because not in (Cause.NEW, *CHANGED):
                    run.due_because = str(causes[0])
        self.save([run for run, _, _ in before])
        named = [
            (run.id, kind, value) for run, _, had in before for kind, value in run.profile.entities[had:]
        ]
        mentions.write(self.tenant_id, named)
        return runs

    def _open_runs(self, signatures: Iterable[int], first: float, last: float) -> dict[int, list[Run]]:
        among, ids = sql.among(signatures)
        statement = f"""SELECT id, signature_id, rule_id, host_id, actor, start, "end", alert_count, severity,
            CAST(profile AS text), due_at, due_because, account_id FROM triage_episode
            WHERE signature_id {among} AND "end" > %s AND "end" < %s AND start < %s ORDER BY start"""
        runs = defaultdict(list)
        for row in sql.rows(statement, ids, first - QUIET, last + QUIET + LONGEST, last + QUIET):
            *columns, account = row
            columns[9] = profiles.read(columns[9])
            runs[row[1]].append(Run(*columns, account=account))
        return dict(runs)

    def save(self, runs: Sequence[Run]) -> None:
        texts = profiles.stored(self.tenant_id, [(run.rule, run.profile) for run in runs])
        text_of = dict(zip(map(id, runs), texts, strict=True))

        def changing(run: Run) -> sql.Row:
            return (
                run.start,
                run.end,
                run.alerts,
                run.severity,
                text_of[id(run)],
                run.due_at,
                run.due_because,
                run.account,
            )

        sql.update(
            "triage_episode",
            'start, "end", alert_count, severity, profile, due_at, due_because, account_id',
            [(*changing(run), run.id) for run in runs if run.id],
        )
        new = [run for run in runs if not run.id]
        for run, id_ in zip(new, sql.reserve_ids("triage_episode", len(new)), strict=True):
            run.id = id_
        sql.insert(
            "triage_episode",
            'id, tenant_id, signature_id, rule_id, host_id, actor, start, "end", alert_count, severity, '
            "profile, due_at, due_because, account_id, disposition, strong, serious",
            [
                (r.id, self.tenant_id, r.signature, r.rule, r.host, r.actor, *changing(r), "", False, False)
                for r in new
            ],
        )
        self._snapshot(runs)
        self._count(runs)

    def _count(self, runs: Sequence[Run]) -> None:
        sighted = {}
        for run in sorted(runs, key=lambda run: -run.start):
            actor = actor_key(run.host, run.account, run.actor)
            for (behaviour, day), time in run.behaviours.items():
                sighted[run.rule, behaviour, run.host, actor, day] = time
                for name in filter(None, behaviour.signals.split(",")):
                    sighted[prevalence.SIGNALS, origin("signal", name), run.host, 0, day] = time
            for (facet, value, day), time in run.origins.items():
                sighted[prevalence.ORIGINS, origin(facet, value), run.account or 0, 0, day] = time
        prevalence.write(self.tenant_id, sighted)

    def _snapshot(self, runs: Sequence[Run]) -> None:
        """Keeps the first times, which only ever move back, so they hold as of any instant."""
        sightings: dict[tuple[int, int, int], float] = {}
        signatures: dict[int, float] = {}
        for run in sorted(runs, key=lambda run: -run.start):
            signatures[run.signature] = sightings[run.rule, 0, run.host] = run.start
            for shape, time in run.new_shapes:
                sighting = (run.rule, shapes.key(shape), run.host)
                sightings[sighting] = min(time, sightings.get(sighting, time))
        sql.upsert(
            "triage_sighting",
            "tenant_id, rule_id, shape, host_id, first_seen",
            [(self.tenant_id, *sighting, time) for sighting, time in sightings.items()],
            """(rule_id, shape, host_id) DO UPDATE SET first_seen = excluded.first_seen
            WHERE excluded.first_seen < triage_sighting.first_seen""",
        )
        among, ids = sql.among(signatures)
        firsts = sql.rows(f"SELECT id, first_seen FROM triage_signature WHERE id {among}", ids)
        earlier = [(signatures[id_], id_) for id_, first in firsts if signatures[id_] < first]
        sql.update("triage_signature", "first_seen", earlier)
