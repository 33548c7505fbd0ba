"""Finishes recording verdicts for a command, since no worker may be running."""

import sys

from aisoc.tenancy.models import Tenant
from triage.casework import recording


def finish(tenant: Tenant) -> None:
    if error := recording.finish(tenant):
        sys.stderr.write(f"A verdict could not be recorded in full, and will be tried again: {error}.\n")
