"""One reader per source: bytes in, alerts out. No Django and no network."""

from triage.formats.reading import read, read_events
from triage.formats.records import Alert, Options, Unreadable

__all__ = ["Alert", "Options", "Unreadable", "read", "read_events"]
