"""Shapes and keys: what stays the same when an activity repeats."""

import re
from functools import lru_cache
from hashlib import blake2b

# Part of every stored key. A change to the masks below starts the history of shapes afresh.
VERSION = 1

_ADDRESS = r"\b\d{1,3}(?:\.\d{1,3}){3}\b"
_FILE_MODE = r"\bchmod (?:-[a-z-]+ ){0,4}[0-7]{3,5}\b"
_VOLATILE = re.compile(
    # Addresses, file modes and encoded blobs are kept: another of them is another deed.
    rf"(?P<kept>{_ADDRESS}|{_FILE_MODE}|\b(?![0-9a-f]+\b)[a-z0-9+]{{24,}})"
    r"|(?P<home>(?<=\\users\\)[^\\\"]+(?=\\)|(?<=/home/)[^/\s]+|(?<=/users/)[^/\s]+)"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<=__psscriptpolicytest_)[\w.]+|\btmp\.?[a-z0-9_]{4,10}\b"
    r"|\b(?:0x)?[0-9a-f]{8,}\b|\d+"
)
_QUERY_VALUE = re.compile(r"=[^&]*")
_DNS_NAME = re.compile(r"(?:[a-z0-9_*-]+\.){2,}[a-z]{2,}\.?")
_IN_TITLE = re.compile(rf"{_ADDRESS}|\b[A-Za-z]:\\\S+|(?<!\S)/\S+/\S+|\b[0-9a-fA-F]{{16,}}\b")


def key(*parts: object) -> int:
    digest = blake2b("\x1f".join(map(str, (VERSION, *parts))).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)


def rule_key(title: str, vendor_id: str | None) -> int:
    """One vendor id may stand for many rules, and one rule's title may quote an address or a path."""
    return key(vendor_id or "", _IN_TITLE.sub("*", title))


@lru_cache(4096)
def shape(command_line: str | None, target: str | None) -> str:
    parts = [_masked(command_line or ""), _masked(_general(target or ""))]
    whole = " → ".join(filter(None, parts))
    # The hash keeps long commands that differ only near their end apart.
    return whole if len(whole) <= 300 else f"{whole[:280]}…{key(whole) & 0xFFFFFFFFFFFF:x}"


def _general(target: str) -> str:
    target = target.lower()
    if len(target) < 256 and _DNS_NAME.fullmatch(target):
        return "*." + ".".join(target.rstrip(".").split(".")[-2:])
    path, mark, query = target.partition("?")
    return path + mark + _QUERY_VALUE.sub("=*", query)


def _masked(text: str) -> str:
    text = " ".join(text.lower().replace('"', "").split())
    return _VOLATILE.sub(lambda found: found["kept"] or ("*" if found["home"] else "#"), text)
