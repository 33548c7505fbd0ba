"""Every format. The first that matches a record reads it, so the particular come before the general."""

from collections.abc import Callable

from triage.formats import ecs, sigma, suricata, wazuh, windows
from triage.formats.records import Alert, Options

ALERTS = (
    wazuh.FORMAT,
    suricata.EVE,
    suricata.SHIPPED_LINE,
    sigma.FORMAT,
)

# An alert is evidence too.
EVENTS = (
    wazuh.EVENT,
    suricata.EVE_EVENT,
    windows.EVENT,
    *ALERTS,
    ecs.EVENT,
)

# Lines of text: the format's name, whether a line is of it, and its reader.
LINES: tuple[tuple[str, Callable[[str], object], Callable[[str, Options], Alert]], ...] = (
    ("suricata", suricata.title_in, suricata.read_line),
)
