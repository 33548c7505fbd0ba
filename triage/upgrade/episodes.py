"""Files old episodes as their alerts would be filed now, and counts those alerts into the history."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

import orjson
from django.db import transaction

from aisoc.tenancy.models import Tenant
from triage.engine import shapes
from triage.formats import Alert
from triage.intake import updates
from triage.intake.reader_options import options_for
from triage.models import Episode, Feedback, Host, Rule, Signature, StoredAlert
from triage.models.rebuilds import Rebuild
from triage.store import blocks, mentions, posture, sql
from triage.store.alerts import Writer
from triage.store.grouping import Run
from triage.upgrade import originals, skills
from triage.upgrade.reading import Reading, from_profile

EPISODES, ALERTS = 300, 1000  # in one transaction


def read_next(tenant: Tenant, rebuild: Rebuild) -> "Batch | None":
    """What it writes meanwhile may safely be written again, so a flood takes many transactions."""
    left = Episode.objects.filter(tenant=tenant, pk__gt=rebuild.reached, pk__lte=rebuild.last_episode)
    sizes = dict(left.order_by("pk").values_list("pk", "alert_count")[:EPISODES])
    if not sizes:
        return None
    fitting = len(list(takewhile(lambda total: total <= ALERTS, accumulate(sizes.values()))))
    batch = Batch(tenant, list(sizes)[: fitting or 1])
    batch.read()
    return batch


class Batch(Writer):
    def __init__(self, tenant: Tenant, ids: list[int]) -> None:
        super().__init__(tenant.pk)
        self.ids, self.options, self.last_alert = ids, options_for(tenant), 0
        self.feedback = Feedback.objects.filter(tenant=tenant, episode__in=ids)
        judged_at = defaultdict(set)
        for episode, fingerprint in self.feedback.values_list("episode", "deed"):
            judged_at[episode].add(fingerprint.get("alerts"))
        self.readings = {pk: Reading(judged_at[pk]) for pk in ids}

    def read(self) -> None:
        """Takes the alerts that it has not taken yet, in the order in which they came."""
        # By episode alone, as in each query here: given the tenant too, SQLite would walk all of its rows.
        unread = StoredAlert.objects.filter(episode__in=self.ids, pk__gt=self.last_alert)
        ids = sorted(unread.values_list("pk", flat=True))
        for at in range(0, len(ids), ALERTS):
            with transaction.atomic():
                sql.lock_alerts(self.tenant_id)  # retention moves alerts to new blocks
                rows = list(StoredAlert.objects.filter(pk__in=ids[at : at + ALERTS]).order_by("pk"))
                stored = blocks.load(self.tenant_id, rows)
            alerts = [originals.read_again(alert, self.options) for alert in stored]
            with transaction.atomic():
                sql.lock_alerts(self.tenant_id)
                for agent, device in sorted(
                    set(filter(None, map(originals.behind_an_agent, stored, alerts)))
                ):
                    originals.part(self.tenant_id, agent, device)
                self._take([row.episode_id for row in rows], alerts)
                pairs = zip(rows, alerts, strict=True)
                updates.remember(self.tenant_id, ((row.episode_id, (row.identity, a)) for row, a in pairs))
        self.last_alert = max(ids, default=self.last_alert)

    def _take(self, episodes: Sequence[int], alerts: Sequence[Alert]) -> None:
        self._add_rules(alerts)
        by_time = sorted(range(len(alerts)), key=lambda at: alerts[at].time)
        about = dict(zip(by_time, self.subjects.of([alerts[at] for at in by_time]), strict=True))
        posture.write(self.tenant_id, ((whom.subject, alerts[at]) for at, whom in about.items()))
        for at, (episode, alert) in enumerate(zip(episodes, alerts, strict=True)):
            whom = about[at]
            signed = (self.rules[posture.rule_of(alert)], whom.subject, self.subjects.actor(alert, whom))
            self.readings[episode].add(alert, signed, whom)
        for episode in set(episodes):
            self.readings[episode].finish()

    def store(self) -> int:
        """Call it in a transaction, under the tenant's lock. Returns the last episode's id."""
        self.read()  # what ingest has added meanwhile
        episodes = list(Episode.objects.filter(pk__in=self.ids).select_related("signature", "rule", "host"))
        parts = {e: list(self.readings[e.pk].parts.values()) or [self._pruned(e)] for e in episodes}
        runs = [run for its_runs in parts.values() for run in its_runs]
        self._sign(runs)
        self._snapshot(runs)
        self._count(runs)
        self._move_activity(episodes)
        self._carry((episode.signature, run) for episode, its_runs in parts.items() for run in its_runs)
        mains = {episode: max(its_runs, key=lambda run: run.alerts) for episode, its_runs in parts.items()}
        skills.keep_matching(self.tenant_id, mains)
        self._refile(mains)
        self._redo_fingerprints({episode.pk: episode for episode in episodes})
        return self.ids[-1]

    def _pruned(self, episode: Episode) -> Run:
        key = shapes.rule_key(episode.rule.title, episode.rule.vendor_id)
        rule = episode.rule if episode.rule.key == key else Rule.objects.get(tenant=self.tenant_id, key=key)
        return from_profile(episode, rule.pk)

    def _sign(self, runs: Sequence[Run]) -> None:
        """Two accounts may have turned out to be one since their alerts were read."""
        named = {pk for run in runs for pk in (run.host, run.account) if pk}
        merged = Host.objects.filter(pk__in=named, merged_into__isnull=False).select_related("merged_into")
        survivors = {host.pk: (host.name.lower(), host.merged_into or host) for host in merged}
        for run in runs:
            if run.host in survivors:
                name, survivor = survivors[run.host]
                run.host, run.actor = survivor.pk, survivor.name.lower() if run.actor == name else run.actor
            if run.account and run.account in survivors:
                run.account = survivors[run.account][1].pk
        keys = [shapes.key(run.rule, run.host, run.actor) for run in runs]
        wanted = {
            k: (shapes.VERSION, r.rule, r.host, r.actor, r.start) for k, r in zip(keys, runs, strict=True)
        }
        ids = self._ids("triage_signature", "version, rule_id, host_id, actor, first_seen", wanted)
        for key, run in zip(keys, runs, strict=True):
            run.signature = ids[key]

    def _move_activity(self, episodes: Iterable[Episode]) -> None:
        """The total stays, since the audit compares it with the episodes'."""
        moves: Counter[tuple[int, int, int]] = Counter()
        for episode in episodes:
            reading = self.readings[episode.pk]
            for (signed, hour), alerts in reading.hours.items():
                moves[episode.rule_id, episode.host_id, hour] -= alerts
                moves[reading.parts[signed].rule, reading.parts[signed].host, hour] += alerts
        sql.upsert(
            "triage_activity",
            "tenant_id, rule_id, host_id, hour, alerts",
            [(self.tenant_id, *hour, alerts) for hour, alerts in moves.items() if alerts],
            "(rule_id, host_id, hour) DO UPDATE SET alerts = triage_activity.alerts + excluded.alerts",
        )
        sql.each(
            """DELETE FROM triage_activity
            WHERE tenant_id + 0 = %s AND rule_id = %s AND host_id = %s AND hour = %s AND alerts = 0""",
            [(self.tenant_id, *hour) for hour, alerts in moves.items() if alerts < 0],
        )

    def _carry(self, moves: Iterable[tuple[Signature, Run]]) -> None:
        moved = [(old, run) for old, run in moves if old.pk != run.signature]
        signatures = Signature.objects.in_bulk({run.signature for _, run in moved})
        for old, run in moved:
            new = signatures[run.signature]
            new.held_since = min((s.held_since for s in (old, new) if s.held_since is not None), default=None)
            if run.host in (old.host_id, run.account):  # an agent's past is not each of its devices'
                new.first_seen = min(new.first_seen, old.first_seen)
        changed = [(new.first_seen, new.held_since, pk) for pk, new in signatures.items()]
        sql.update("triage_signature", "first_seen, held_since", changed)

    def _refile(self, mains: dict[Episode, Run]) -> None:
        rows, named = [], []
        for episode, main in mains.items():
            whole = self.readings[episode.pk].whole or main
            known = episode.profile.get("entities", ())
            named += [(episode.pk, e[0], e[1]) for e in whole.profile.entities if e not in known]
            episode.signature_id, episode.rule_id, episode.host_id = main.signature, main.rule, main.host
            episode.actor, episode.account_id = main.actor, main.account
            profile = orjson.dumps(whole.profile.as_json()).decode()
            filed = (main.signature, main.rule, main.host, main.actor, main.account)
            rows.append((*filed, whole.severity, profile, episode.pk))
        sql.update(
            "triage_episode", "signature_id, rule_id, host_id, actor, account_id, severity, profile", rows
        )
        mentions.write(self.tenant_id, named)

    def _redo_fingerprints(self, episodes: dict[int, Episode]) -> None:
        """A verdict's fingerprint is compared with new episodes, so it must be in their terms."""
        rows = []
        for pk, episode, was in self.feedback.values_list("pk", "episode", "deed"):
            if was and (fingerprint := self.readings[episode].fingerprint(episodes[episode], was)):
                rows.append((orjson.dumps(fingerprint).decode(), pk))
        sql.update("triage_feedback", "deed", rows)
