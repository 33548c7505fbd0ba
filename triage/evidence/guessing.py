"""What one address has tried across all episodes: against many accounts, or many times against one."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from triage.engine import policy
from triage.engine.words import DAY
from triage.evidence.subject import Subject
from triage.store.addresses import NamingEpisode

MOST_COUNTED = 200  # episodes; more say nothing new


class Guessing(NamedTuple):
    source: str = ""
    accounts: int = 0  # that it failed against, if that makes it a spray
    failures: int = 0  # before this episode succeeded from there, if they are too many for slips


NONE = Guessing()


def of(subject: Subject) -> Guessing:
    profile = subject.profile
    if profile.commands or not profile.sign_in or not (profile.failed or profile.succeeded):
        return NONE
    if (known := subject.past.guessed.get(subject.id)) is None:
        tried = (_from(subject, value) for facet, value in profile.origins if facet == "address")
        known = subject.past.guessed[subject.id] = max(tried, key=lambda g: g[1:], default=NONE)
    return known


def _from(subject: Subject, source: str) -> Guessing:
    known = subject.oddness.knows(source)
    if not subject.profile.failed and known:
        return Guessing()
    subject.followed.append(source)
    named = subject.past.from_address(source)
    since = subject.start - policy.ADDRESS_MEMORY
    earlier = (o for o in named if o.start <= subject.end and o.end >= since and _beside(subject, o))
    latest = list(islice(earlier, MOST_COUNTED))
    lately = [other for other in latest if other.end >= subject.start - policy.SPRAY_WITHIN]
    failed = [other for other in lately if other.profile.failed]
    targets = _targets(failed, source)
    # Many accounts get in from an office's own address, and some mistype there every day.
    welcome = _targets([other for other in lately if other.profile.succeeded], source)
    if 2 * len(welcome) >= max(len(targets), policy.SPRAY_ACCOUNTS):
        return Guessing()
    if len(targets) < policy.FLOOD_TIMES * _daily_targets([*latest, *earlier], subject.start, source):
        return Guessing()
    failures = sum(other.profile.failed for other in failed)
    got_in = subject.profile.succeeded and not known
    return Guessing(
        source,
        len(targets) if len(targets) >= policy.SPRAY_ACCOUNTS else 0,
        failures if got_in and failures >= policy.SLIPS and subject.actor != source else 0,
    )


def _beside(subject: Subject, other: NamingEpisode) -> bool:
    """Addresses are shared and reused, so only sign-ins to the same service or subject are counted."""
    alike = other.profile.sensor == subject.profile.sensor or other.host_id == subject.host_id
    return other.profile.sign_in and alike


def _targets(episodes: Sequence[NamingEpisode], source: str) -> set[int | str]:
    """Names guessed from outside on a host are its own episodes' business."""
    return {other.account or other.actor for other in episodes} - {source, ""}


def _daily_targets(seen: Sequence[NamingEpisode], now: float, source: str) -> float:
    """Against how many accounts it failed on each of the days before these."""
    before = [other for other in seen if other.profile.failed and other.end < now - policy.SPRAY_WITHIN]
    days = len({other.start // DAY for other in before})
    return len(_targets(before, source)) / days if days >= policy.VOCABULARY else 0
