"""The episodes that were escalated on direct evidence around a batch, found by what they bear on."""

from collections import UserDict, defaultdict
from collections.abc import Hashable, Iterator

from triage.engine.policy import FLOOD_ALERTS
from triage.store.history import Escalated

FLOODS = ("flood", True)


def _keys(found: Escalated) -> list[Hashable]:
    return [("host", found.host), ("actor", found.actor), ("flood", found.alerts >= FLOOD_ALERTS)]


class Escalations(UserDict[int, Escalated]):
    """By episode. In an outbreak there are thousands, and each episode asks only about a few."""

    def __init__(self) -> None:
        super().__init__()
        self._under: dict[Hashable, dict[int, Escalated]] = defaultdict(dict)

    def __setitem__(self, episode: int, found: Escalated) -> None:
        self.data[episode] = found
        for key in _keys(found):
            self._under[key][episode] = found

    def __delitem__(self, episode: int) -> None:
        for key in _keys(self.data.pop(episode)):
            del self._under[key][episode]

    def latest_first(self, key: Hashable = None) -> Iterator[Escalated]:
        """All, or those under `("host", id)`, `("actor", name)` or FLOODS."""
        return reversed((self._under.get(key, {}) if key else self.data).values())
