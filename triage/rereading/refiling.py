"""Files an episode's alerts anew. It keeps the largest group of them, and with that its past verdicts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.utils import timezone

from aisoc.tenancy.models import Tenant
from triage.cases import membership
from triage.due import Cause, make_due
from triage.engine.words import DAY, HOUR
from triage.evidence.subject import subjects
from triage.formats import Alert
from triage.intake import updates
from triage.intake.ingest import numbered
from triage.models import Activity, Block, Case, Episode, StoredAlert
from triage.models.alerts import VendorId
from triage.models.prevalence import Occurrence
from triage.store import blocks, history, ledgers, prevalence, sightings, sql, stories
from triage.store.alerts import Writer, stored_episodes
from triage.store.grouping import Run
from triage.stories import placing, scales
from triage.stories.building import StoryBuilder

ALL_COPIES = "Read again, its alerts turned out to be second copies of stored ones."


class Reading(NamedTuple):
    row: StoredAlert
    was: Alert
    now: list[Alert] | None  # None if it is unchanged


class Kept(NamedTuple):
    identity: int
    alert: Alert
    row: StoredAlert | None  # whose place it takes


class Refiler(Writer):
    """Use it in a transaction, under the tenant's lock."""

    def __init__(self, tenant: Tenant) -> None:
        super().__init__(tenant.pk)
        self.tenant = tenant
        self._episode = 0

    def refile(self, episode: Episode, readings: Sequence[Reading]) -> int | None:
        """Returns how many alerts were dropped as second copies, or None if the episode must stay."""
        kept = sorted(self._distinct(episode, readings), key=lambda each: each.alert.time)
        resolved = episode.case is not None and episode.case.status == Case.Status.RESOLVED
        if not kept and (resolved or episode.feedback.exists()):  # an analyst's verdict is never removed
            return None
        self._leave_story(episode)
        self._uncount(episode, [reading.row.time for reading in readings])
        for rows in (episode.alerts, episode.mentions, VendorId.objects.filter(episode=episode)):
            rows.all().delete()
        if kept:
            self._episode = episode.pk
            self._store(kept, self.file([each.alert for each in kept]))
        else:
            ledgers.remove(self.tenant_id, list(episode.investigations.values_list("pk", flat=True)))
            episode.delete()
        self._drop_unused({r.row.block_id for r in readings} - {k.row.block_id for k in kept if k.row})
        if episode.case:
            membership.refresh(episode.case)
            emptied = Case.objects.filter(pk=episode.case.pk, episode_count=0, status=Case.Status.RESOLVED)
            emptied.update(reason=ALL_COPIES)
        return sum(len(reading.now or [reading.was]) for reading in readings) - len(kept)

    def _distinct(self, episode: Episode, readings: Sequence[Reading]) -> list[Kept]:
        """Each has the identity that its file would now give it, so the file may have been given again."""
        kept = {row.identity: Kept(row.identity, was, row) for row, was, now in readings if now is None}
        earlier: Counter[tuple[int, str, float]] = Counter()
        changed: list[Kept] = []
        for row, was, now in readings:
            for at, alert in enumerate(now or ()):
                alike = (alert.fingerprint, was.format, was.time)
                changed.append(Kept(numbered(alert.fingerprint, earlier[alike]), alert, None if at else row))
                earlier[alike] += 1
        stored = stored_episodes(self.tenant_id, [(each.identity, each.alert) for each in changed])
        for each in changed:
            if stored.get(each.identity, episode.pk) == episode.pk:
                kept.setdefault(each.identity, each)
        return list(kept.values())

    def _leave_story(self, episode: Episode) -> None:
        """It was linked by what it was taken for. A resolved story lets it go when it is judged again."""
        if episode.story_id is None:
            return
        now, found = timezone.now(), subjects(self.tenant_id, [episode.pk])
        builder = StoryBuilder(scales.current(self.tenant, now), found, [])
        builder.add_batch([(found[0], None)])
        builder.finish(to_store=True)
        stories.save(self.tenant_id, builder.to_store, builder.new)
        stories.record(self.tenant_id, now, history.latest_time(self.tenant_id) or 0, builder.judged)
        if episode.pk not in builder.of:
            Episode.objects.filter(pk=episode.pk).update(story=None, heft=0)
            placing.place(self.tenant, builder, [])
            make_due(Episode.objects.filter(story=episode.story_id, due_at=None), Cause.JUDGED_AGAIN)

    def _uncount(self, episode: Episode, times: Iterable[float]) -> None:
        filed = {"rule": episode.rule_id, "host": episode.host_id}
        sql.each(
            """UPDATE triage_activity SET alerts = alerts - %s
            WHERE rule_id = %s AND host_id = %s AND hour = %s""",
            [(n, *filed.values(), hour) for hour, n in Counter(int(time // HOUR) for time in times).items()],
        )
        Activity.objects.filter(**filed, alerts__lte=0).delete()
        sightings.unfounded(self.tenant_id).filter(**filed).delete()
        Occurrence.objects.filter(
            tenant=self.tenant_id,
            rule__in=(episode.rule_id, prevalence.SIGNALS)
            if episode.profile.get("signals")
            else [episode.rule_id],
            day__range=(episode.start // DAY, episode.end // DAY),
            subject=episode.host_id,
            first__range=(episode.start, episode.end),
        ).delete()
        prevalence.stamp(self.tenant_id, {int(episode.start // DAY), int(episode.end // DAY)})

    def _open_runs(self, signatures: Iterable[int], first: float, last: float) -> dict[int, list[Run]]:
        return {}  # if all its alerts joined other episodes, nothing would be left to bear its verdicts

    def save(self, runs: Sequence[Run]) -> None:
        main = max(runs, key=lambda run: run.alerts)
        main.id, main.due_because = self._episode, str(Cause.REREAD)
        super().save(runs)
        filed = (main.signature, main.rule, main.host, main.actor, main.id)
        sql.update("triage_episode", "signature_id, rule_id, host_id, actor", [filed])

    def _store(self, kept: Sequence[Kept], runs: Sequence[Run]) -> None:
        blocks.replace(self.tenant_id, {(k.row.block_id, k.row.position): k.alert for k in kept if k.row})
        added = iter(blocks.write(self.tenant_id, [each.alert for each in kept if not each.row]))
        rows = []
        for (identity, alert, row), run in zip(kept, runs, strict=True):
            block, position = (row.block_id, row.position) if row else next(added)
            key = {"pk": row.pk if row else None, "time": alert.time, "identity": identity}
            rows.append(
                StoredAlert(tenant=self.tenant, **key, episode_id=run.id, block_id=block, position=position)
            )
        StoredAlert.objects.bulk_create(rows, batch_size=1000)
        pairs = zip(kept, runs, strict=True)
        updates.remember(self.tenant_id, ((run.id, (each.identity, each.alert)) for each, run in pairs))

    def _drop_unused(self, ids: set[int]) -> None:
        """Retention finds a block by its rows, so it would never remove one that has none."""
        for block in Block.objects.filter(tenant=self.tenant, pk__in=ids):
            times = {alert.time for alert in blocks.whole(block)}
            if not StoredAlert.objects.filter(tenant=self.tenant, time__in=times, block=block).exists():
                block.delete()
