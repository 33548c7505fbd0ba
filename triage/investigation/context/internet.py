"""On an exposed host, failed attempts from the internet go to the digest. What gets further escalates."""

from functools import cache
from typing import Final

from triage.engine import attempts, payloads
from triage.engine.ledger import Ledger
from triage.engine.policy import ADDRESS_MEMORY, ANSWERS_DAILY, CROWD, DECISIVE, FOLLOWS_WITHIN, SLIPS, Means
from triage.engine.words import DAY, clip, count, when
from triage.evidence.past import Past
from triage.evidence.subject import IPV4, Subject
from triage.fields.values import address
from triage.investigation.context.inventory import Inventory
from triage.store.addresses import NamingEpisode

__all__ = ["IPV4", "ROLE", "Internet"]

ROLE: Final = "exposure"


def _account(episode: NamingEpisode | Subject) -> int | None:
    return episode.account if isinstance(episode, NamingEpisode) else episode.account_id


def _answered_daily(subject: Subject) -> bool:
    """A site that serves its front page to any request has not been broken into by each of them."""
    return subject.oddness.oddest.operation_days >= ANSWERS_DAILY


class Internet:
    def __init__(self, inventory: Inventory, past: Past) -> None:
        self.inventory = inventory
        self._naming, self._acting = past.naming, past.acting
        self._tried: dict[str, list[NamingEpisode]] = {}
        self._is_gateway = cache(lambda source, day: past.estate(day).origins.is_gateway(source))

    def advise(self, subject: Subject, ledger: Ledger) -> None:
        profile, named = subject.profile, subject.addresses
        if not named:
            return
        public = [found for found in dict.fromkeys(named) if self.inventory.is_public(found)]
        if not attempts.is_attempt(profile, subject.title):
            if public:
                self._got_further(subject, ledger, public)
        elif subject.actor in public:
            self._from_outside(subject, ledger)
        else:
            self._from_inside(subject, ledger, [found for found in named if found not in public])

    def _from_outside(self, subject: Subject, ledger: Ledger) -> None:
        if not self.inventory.is_exposed(subject.host_id, subject.as_of):
            return
        source = subject.actor
        subject.followed.append(source)
        later = [
            other
            for other in self._naming[source]
            if other.start <= subject.as_of
            and self._follows(other, subject, source)
            and (other.actor != source or other.profile.sign_in or not _answered_daily(subject))
        ]
        if later:
            first = later[-1]
            text = (
                f"These attempts from {source} were followed by “{clip(first.title, 120)}” "
                f"on {first.host} at {when(first.start)}."
            )
            facts = {"episode": first.id}
            ledger.append(
                "context",
                ROLE,
                text,
                marks=Means.ATTEMPTS_FOLLOWED_UP,
                facts=facts,
                related=[o.id for o in later],
            )
            return
        since = self.inventory.exposed_since(subject.host_id)
        why = f"which {CROWD} public addresses reached in one day" if since else "which faces the internet"
        text = (
            f"Attempts from the public address {source} on {subject.host}, {why}. "
            "None is seen to have worked, and nothing has followed."
        )
        data: payloads.Internet = {"marks": Means.INTERNET_NOISE}
        if since:
            data["exposed_since"] = since
        ledger.append("context", ROLE, text, **data)

    def _from_inside(self, subject: Subject, ledger: Ledger, inside: list[str]) -> None:
        # After a day the history judges it, or every mistyped password would escalate for ever.
        if not subject.actor or subject.start - subject.signature_first_seen >= DAY:
            return
        if not (subject.profile.failed or attempts.is_reconnaissance(subject.profile, subject.title)):
            return
        if not self.inventory.is_exposed(subject.host_id, subject.as_of):
            return
        own = {*self.inventory.names(subject.host_id), "127.0.0.1", "::1"}
        if sources := [found for found in inside if found not in own]:
            source = subject.actor if subject.actor in sources else sources[0]
            text = f"These attempts on {subject.host} come from {source}, inside your own networks."
            ledger.append("context", ROLE, text, marks=Means.ATTEMPTS_FROM_INSIDE)

    def _got_further(self, subject: Subject, ledger: Ledger, public: list[str]) -> None:
        if not attempts.is_follow_on(subject.profile, subject.title, subject.actor):
            return
        if subject.actor in public and not subject.profile.sign_in and _answered_daily(subject):
            return
        # A decisive signal is direct evidence already, and says more.
        decisive = any(signal.strength >= DECISIVE for signal in subject.signals)
        marks = () if decisive else Means.ATTEMPT_GOT_FURTHER
        subject.followed += public
        for source in public:
            earlier = [
                other
                for other in self._attempts(source)
                if self.inventory.is_exposed(other.host_id, subject.as_of)
                and self._follows(subject, other, source)
            ]
            if earlier:
                first, total = earlier[-1], sum(other.alerts for other in earlier)
                text = (
                    f"This follows {count(total, 'failed attempt')} by the same public address, {source}, "
                    f"which began on {first.host} at {when(first.start)}."
                )
                related = [other.id for other in earlier]
                ledger.append("context", ROLE, text, marks=marks, address=source, related=related)
                return
        inbound = subject.actor in public or (subject.actor and not address(subject.actor))
        if (
            inbound
            and attempts.is_attack_that_worked(subject.profile, subject.title)
            and self.inventory.is_exposed(subject.host_id, subject.as_of)
        ):
            source = subject.actor if subject.actor in public else public[0]
            text = f"Unlike the usual scanning of {subject.host}, an attempt from {source} succeeded."
            ledger.append("context", ROLE, text, marks=marks)

    def _attempts(self, source: str) -> list[NamingEpisode]:
        """On hosts that are exposed, or will be."""
        if source not in self._tried:
            tried = [o for o in self._acting(source) if attempts.is_attempt(o.profile, o.title)]
            self.inventory.expect([o.host_id for o in tried])
            self._tried[source] = [o for o in tried if self.inventory.exposed_since(o.host_id) is not None]
        return self._tried[source]

    def _follows(self, later: NamingEpisode | Subject, attempt: NamingEpisode | Subject, source: str) -> bool:
        """Both episodes' investigations ask this, so that they agree."""
        if later.id == attempt.id or later.end < attempt.start or later.start > attempt.end + FOLLOWS_WITHIN:
            return False
        if not attempts.is_follow_on(later.profile, later.title, later.actor):
            return False
        # Addresses are shared and reused, so one that scanned a host says little about an account's mail.
        if later.profile.sensor != attempt.profile.sensor and later.host_id == _account(later):
            return False
        shared = self._is_gateway(source, int(attempt.start // DAY))
        if shared and later.host_id != attempt.host_id:
            return False
        if later.actor in ("", source) or later.profile.signals:
            return True
        known = self._naming[source]
        recent = [
            o
            for o in known
            if o.actor == source and later.start - FOLLOWS_WITHIN <= o.end and o.start <= later.end
        ]
        if shared:
            return sum(other.alerts for other in recent if other.host_id == later.host_id) >= SLIPS
        began = min((other.start for other in recent), default=attempt.start)
        since = later.start - ADDRESS_MEMORY
        regular = any(
            o.actor == later.actor and o.profile.succeeded and since <= o.end < began for o in known
        )
        return not regular or sum(other.alerts for other in recent) >= SLIPS
