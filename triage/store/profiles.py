"""Episodes' profiles as their column holds them: what SQL searches, and the rest compressed."""

from collections.abc import Sequence

import orjson

from triage.engine.profile import Profile
from triage.models.episodes import PLAIN_IN_PROFILE
from triage.store import dictionaries


def read(text: str) -> Profile:
    """From `CAST(profile AS text)`."""
    return Profile(**dictionaries.loads(text))


def updates(text: str) -> int:
    """As `read(text).updates`."""
    return int(orjson.loads(text).get("updates", 0)) if '"updates"' in text else 0


def stored(tenant_id: int, profiles: Sequence[tuple[int, Profile]]) -> list[str]:
    """The column's text for each, which is given with its rule."""
    documents = [(rule, profile.as_json()) for rule, profile in profiles]
    shown = [{key: whole.pop(key) for key in PLAIN_IN_PROFILE if key in whole} for _, whole in documents]
    packed = dictionaries.compress(tenant_id, documents)
    for (_, profile), plain, rest in zip(profiles, shown, packed, strict=True):
        if profile.signals:  # their names alone
            plain["signals"] = dict.fromkeys(profile.signals, 0)
        plain[dictionaries.PACKED] = rest
    return [orjson.dumps(plain).decode() for plain in shown]
