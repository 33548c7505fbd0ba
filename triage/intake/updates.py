"""A finding that its vendor sends again, changed, updates the stored alert."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from io import BytesIO

import orjson
from django.utils import timezone

from triage.due import CHANGED, Cause
from triage.engine.policy import SETTLE
from triage.engine.profile import Profile
from triage.engine.shapes import key
from triage.formats import Alert, read
from triage.models import Case, Episode, StoredAlert
from triage.models.alerts import VendorId
from triage.store import blocks, mentions, posture, sql
from triage.store.alerts import Identified, Writer
from triage.store.grouping import RANK, Run

# Their ids name one finding for good. Other vendors' may cover several acts, or repeat between consoles.
SURE_IDS = ("guardduty", "securityhub", "defender")
MOST_VERSIONS = 10
CHUNK = 500


def key_of(alert: Alert) -> int:
    named = (alert.format, alert.finding_id, alert.rule_id)
    if alert.format in SURE_IDS:
        return key(*named)
    return key(*named, alert.time, alert.rule, alert.host, alert.user, alert.command_line, alert.target)


def remember(tenant_id: int, stored: Iterable[tuple[int, Identified]]) -> None:
    """Takes stored alerts with their episodes. Of two versions of one finding, the later counts."""
    ids = (_vendor_id(tenant_id, episode, *pair) for episode, pair in stored if pair[1].finding_id)
    _keep(tenant_id, {each.key: each for each in sorted(ids, key=lambda each: each.updated_at)}.values())


def _vendor_id(tenant_id: int, episode: int, identity: int, alert: Alert) -> VendorId:
    return VendorId(
        tenant_id=tenant_id,
        key=key_of(alert),
        episode_id=episode,
        time=alert.time,
        identity=identity,
        last_seen=alert.last_seen or 0,
        updated_at=_version(alert),
        versions=[alert.fingerprint],
    )


def _version(alert: Alert) -> float:
    return alert.updated_at or alert.last_seen or 0


def _keep(tenant_id: int, ids: Iterable[VendorId]) -> None:
    changing = ("episode_id", "time", "identity", "last_seen", "updated_at", "versions")
    sql.upsert(
        "triage_vendorid",
        f"tenant_id, key, {', '.join(changing)}",
        [
            (tenant_id, v.key, v.episode_id, v.time, v.identity, v.last_seen, v.updated_at, _json(v.versions))
            for v in ids
        ],
        f"""(tenant_id, key) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in changing)}
        WHERE excluded.updated_at >= triage_vendorid.updated_at""",
    )


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


class Updates:
    """For one batch, under the lock on alerts: make it, store `fresh`, then call `apply`."""

    def __init__(self, writer: Writer, batch: Sequence[Identified], stored: dict[int, int]) -> None:
        """`stored` gives the episodes of the alerts whose identities are stored."""
        self.writer, self.tenant_id = writer, writer.tenant_id
        keyed = [(key_of(pair[1]), pair) for pair in batch if pair[1].finding_id]
        self.known = self._known({its_key: alert for its_key, (_, alert) in keyed}) if keyed else {}
        self.first: dict[int, Identified] = {}
        self.again: list[tuple[int, Identified]] = []
        for its_key, pair in sorted(keyed, key=lambda each: _version(each[1][1])):
            if its_key in self.known or its_key in self.first:
                self.again.append((its_key, pair))
            else:
                self.first[its_key] = pair
        again = {id(pair) for _, pair in self.again}
        self.fresh = [pair for pair in batch if pair[0] not in stored and id(pair) not in again]

    def _known(self, alerts: dict[int, Alert]) -> dict[int, VendorId]:
        wanted = list(alerts)
        known: dict[int, VendorId] = {}
        for at in range(0, len(wanted), CHUNK):
            rows = VendorId.objects.filter(tenant=self.tenant_id, key__in=wanted[at : at + CHUNK])
            known |= {row.key: row for row in rows}
        return self._stored_without_id([a for its_key, a in alerts.items() if its_key not in known]) | known

    def _stored_without_id(self, alerts: Sequence[Alert]) -> dict[int, VendorId]:
        """Release 0.1.0 kept no ids. A finding keeps its first time, so look at what was stored then."""
        times, formats = sorted({alert.time for alert in alerts}), {alert.format for alert in alerts}
        found: list[VendorId] = []
        for at in range(0, len(times), CHUNK):
            rows = StoredAlert.objects.filter(tenant=self.tenant_id, time__in=times[at : at + CHUNK])
            rows_then = list(rows.filter(episode__rule__format__in=formats).order_by("pk"))
            for row, was in zip(rows_then, blocks.load(self.tenant_id, rows_then), strict=True):
                now = was if was.finding_id else next(read(BytesIO(was.original.encode())), None)
                if isinstance(now, Alert) and now.finding_id:
                    found.append(
                        _vendor_id(self.tenant_id, row.episode_id, row.identity, replace(now, time=row.time))
                    )
        return {each.key: each for each in sorted(found, key=lambda each: each.updated_at)}

    def apply(self, episodes: dict[int, int]) -> int:
        """Adds to the episodes by identity, and returns how many records changed a stored alert."""
        for its_key, (identity, alert) in self.first.items():
            self.known[its_key] = _vendor_id(self.tenant_id, episodes[identity], identity, alert)
        news: dict[int, list[Alert]] = defaultdict(list)
        recurred: dict[int, float] = {}
        for its_key, (identity, alert) in self.again:
            held = self.known[its_key]
            episodes[identity] = held.episode_id
            later = (alert.last_seen or 0) > held.last_seen
            if _version(alert) < held.updated_at or (alert.fingerprint in held.versions and not later):
                continue
            if later:
                held.last_seen = recurred[held.episode_id] = alert.last_seen or 0
            held.updated_at, held.versions = (
                _version(alert),
                [*held.versions, alert.fingerprint][-MOST_VERSIONS:],
            )
            news[its_key].append(replace(alert, time=held.time))
        _keep(self.tenant_id, (v for k, v in self.known.items() if k in news or k in self.first or not v.pk))
        if news:
            self._update(news, recurred)
        return sum(map(len, news.values()))

    def _update(self, news: dict[int, list[Alert]], recurred: dict[int, float]) -> None:
        changes: dict[int, list[tuple[Alert | None, Alert]]] = defaultdict(list)
        for its_key, was in self._replace({its_key: alerts[-1] for its_key, alerts in news.items()}).items():
            changes[self.known[its_key].episode_id] += zip([was, *news[its_key]], news[its_key], strict=False)
        ids = list(changes)
        for at in range(0, len(ids), CHUNK):
            episodes = Episode.objects.filter(pk__in=ids[at : at + CHUNK]).select_related("case")
            runs = {e: _updated(e, changes[e.pk], recurred.get(e.pk)) for e in episodes}
            self.writer.save(list(runs.values()))
            for episode, run in runs.items():
                named = run.profile.entities[len(episode.profile.get("entities", ())) :]
                mentions.write(self.tenant_id, [(run.id, kind, value) for kind, value in named])
            posture.write(self.tenant_id, ((e.host_id, now) for e in runs for _, now in changes[e.pk]))

    def _replace(self, latest: dict[int, Alert]) -> dict[int, Alert | None]:
        """Returns the alerts as they were; None for one that retention had removed."""
        rows = {}
        for its_key, alert in latest.items():
            held = self.known[its_key]
            place = {"tenant_id": self.tenant_id, "time": held.time, "identity": held.identity}
            if row := StoredAlert.objects.filter(**place).first():
                rows[its_key] = row
            else:
                ((block, position),) = blocks.write(self.tenant_id, [alert])
                StoredAlert.objects.create(
                    **place, episode_id=held.episode_id, block_id=block, position=position
                )
        were = dict(zip(rows, blocks.load(self.tenant_id, list(rows.values())), strict=True))
        blocks.replace(self.tenant_id, {(r.block_id, r.position): latest[k] for k, r in rows.items()})
        return {its_key: were.get(its_key) for its_key in latest}


def _updated(episode: Episode, changes: Sequence[tuple[Alert | None, Alert]], recurred: float | None) -> Run:
    e, resolved = episode, bool(episode.case and episode.case.status == Case.Status.RESOLVED)
    filed = (e.pk, e.signature_id, e.rule_id, e.host_id, e.actor, e.start, e.end, e.alert_count, e.severity)
    run = Run(*filed, Profile(**deepcopy(e.profile)), e.due_at, e.due_because, account=e.account_id)
    before, behaviours = _shown(run), list(run.profile.behaviours)
    for was, now in changes:
        profile, counted = run.profile, (run.profile.succeeded, run.profile.failed)
        run.add(now)
        run.alerts -= 1
        if was is None:
            profile.succeeded, profile.failed = counted
        else:
            profile.succeeded = max(0, profile.succeeded - (was.succeeded is True))
            profile.failed = max(0, profile.failed - (was.succeeded is False))
    run.finish()
    run.profile.updates += 1
    cause = None if resolved else Cause.UPDATED
    if any(now > then for now, then in zip(_shown(run), before, strict=True)):
        cause = Cause.CONTENT
    else:  # to be cleaned up afterwards is no new behaviour, and must not undo an analyst's verdict
        run.profile.behaviours, run.behaviours = behaviours, {}
    if recurred and resolved and not run.profile.posture:
        run.profile.recurred, cause = [recurred, timezone.now().timestamp()], Cause.RECURRED
    if cause:
        run.due_at = max(run.due_at or 0, run.end + SETTLE)
        if run.due_because not in (Cause.NEW, *CHANGED):
            run.due_because = str(cause)
    return run


def _shown(run: Run) -> tuple[int, ...]:
    profile = run.profile
    return len(profile.shapes), len(profile.signals), RANK.get(run.severity, 0), bool(profile.succeeded)
