"""What an alert says was done, and from where, in the parts that prevalence counts."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from ipaddress import ip_network
from typing import NamedTuple

from triage.engine.shapes import HOME, key, registrable, without_numbers

MASK = "*"
MOST_WORDS = 60
_WORD = re.compile(r"[\w.@-]+")
_NUMBER = re.compile(r"[\d.-]+|(?:0x)?[0-9a-f-]{8,}|s-1-[\d-]+")
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
_INSIDE = re.compile(r"10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|f[cde]")
_HOST_IN_URL = re.compile(r"(?<=://)[\w.-]+")
_DIGITS = re.compile(r"\d+(?:[._-]\d+)*")
_CLIENT_VERSION = re.compile(r"[\d._]+")
_VERSION = re.compile(r"\d+(?:\.\d+)+|\d{3,}")  # but not the digits of rundll32
_family = lru_cache(4096)(key)


class Behaviour(NamedTuple):
    """Under one rule, from the general to the particular."""

    operation: str
    parent: str
    program: str
    signals: str  # their names, joined by commas
    words: str  # of the command, the target and the operation's parameters

    def family(self, rule: int) -> int:
        """All but the words, which differ from one run of a thing to the next."""
        return _family(rule, *self[:-1])

    def likeness(self, other: "Behaviour") -> float:
        if self.words == other.words:
            return 1.0
        mine, theirs = _set_of(self.words), _set_of(other.words)
        return len(mine & theirs) / max(len(mine), len(theirs))


NOTHING = Behaviour("", "", "", "", "")


@lru_cache(2048)
def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


@lru_cache(4096)
def behaviour(
    title: str | None,
    operation: str | None,
    failed: bool,
    parent: str | None,
    program: str | None,
    signals: tuple[str, ...],
    *texts: str | None,
) -> Behaviour:
    named = operation or without_numbers(title or "")
    return Behaviour(
        f"{named[:200]} (failed)".strip() if failed else named[:200],
        _program(parent),
        _program(program),
        ",".join(sorted(signals)),
        _words(filter(None, (title if operation else None, *texts))),
    )


def _program(name: str | None) -> str:
    return _VERSION.sub("#", (name or "").lower())[:100]


def _words(texts: Iterable[str]) -> str:
    words = list(dict.fromkeys(word for text in texts for word in _split(text.lower())))
    if len(words) > MOST_WORDS:  # so that a long script that differs only near its end is another
        words[MOST_WORDS:] = [f"…{key(*words[MOST_WORDS:]) & 0xFFFFFFFF:x}"]
    return " ".join(words)


def _split(text: str) -> Iterator[str]:
    text = _HOST_IN_URL.sub(lambda found: registrable(found[0]), HOME.sub("", registrable(text)))
    for word in _WORD.findall(text):
        if (len(word) < 8 and word.isalpha()) or _ADDRESS.fullmatch(word):  # 8 letters may be a number
            yield word
        elif (word := word.strip(".")) and not _NUMBER.fullmatch(word):
            yield _DIGITS.sub("#", word)[:60]


def actor_key(subject: int, account: int | None, actor: str) -> int:
    """Who acted on a host: an account, or a built-in one by its name. An address is nobody."""
    if account:
        return 0 if account == subject else account
    return _named_actor(actor)


@lru_cache(4096)
def _named_actor(actor: str) -> int:
    return key(actor) if actor and not _ADDRESS.fullmatch(actor) and ":" not in actor else 0


@lru_cache(4096)
def source_of(address: str) -> str:
    """A device picks a new IPv6 address in its network every day."""
    return str(ip_network(f"{address}/64", strict=False)) if ":" in address else address


def placed(facet: str, value: str, source: int | None) -> tuple[str, str]:
    """An origin as it is counted. A known host is itself, whatever address it has today."""
    if facet != "address":
        return facet, value
    return ("host", str(source)) if source and _INSIDE.match(value) else (facet, source_of(value))


def origin(facet: str, value: str) -> Behaviour:
    """It is counted as a behaviour is."""
    return Behaviour(facet, "", "", "", value)


def origins(
    address: str | None, country: str | None, network: str | None, device: str | None, client: str | None
) -> list[list[str]]:
    """Where it was done from, as pairs of a facet and its value."""
    if not (country or network or device or client):
        return [["address", address.lower()[:200]]] if address else []
    client = client and _CLIENT_VERSION.sub("", client)
    facets = {"address": address, "country": country, "network": network, "device": device, "client": client}
    return [[facet, value.lower()[:200]] for facet, value in facets.items() if value]
