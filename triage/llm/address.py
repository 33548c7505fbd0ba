"""Reads OLLAMA_HOST as Ollama does."""

from contextlib import suppress
from ipaddress import IPv6Address
from urllib.parse import urlsplit

from triage.llm.failures import Unreachable

# A server listens on these; a client must name one interface.
WILDCARDS = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def server_url(value: str) -> str:
    """Without a scheme the port is 11434; with one it is that scheme's own."""
    value = value.strip().strip("\"'").strip()
    scheme, separator, rest = value.partition("://")
    if not separator:
        scheme, rest = ("https" if value == "ollama.com" else "http"), value
    with suppress(ValueError):
        rest = f"[{IPv6Address(rest)}]"
    try:
        parts = urlsplit(f"{scheme}://{rest}")
        usual = {"http": 80 if separator else 11434, "https": 443}[parts.scheme]
        port = parts.port or usual
    except (KeyError, ValueError):
        raise Unreachable("OLLAMA_HOST is not an address. Use a form like http://127.0.0.1:11434.") from None
    host = WILDCARDS.get(parts.hostname or "", parts.hostname or "")
    credentials = "".join(parts.netloc.rpartition("@")[:2])
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{credentials}{host}:{port}{parts.path.rstrip('/')}"


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
