"""Limits on password guesses, on one caller's requests, and on requests with no good credential."""

import threading
import time
from collections import Counter
from datetime import timedelta
from ipaddress import ip_network
from math import ceil

from django.conf import settings
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from aisoc.tenancy.models import Guess

WINDOW = timedelta(minutes=15)
# The pair's limit comes first, so that a stranger at one address cannot lock an account's owner out.
MOST_GUESSES = {("name", "address"): 10, ("name",): 100, ("address",): 100}


def guess(request: HttpRequest, name: str) -> int:
    """Counts a try at a password as wrong until `forgive`. Returns the seconds to wait, or 0 to go on."""
    now = timezone.now()
    Guess.objects.filter(at__lt=now - WINDOW).delete()
    # Stored before it is checked, so that guesses sent together count against each other.
    row = Guess.objects.create(name=_digest(name), address=_network(request), at=now)
    wait = 0
    for fields, most in MOST_GUESSES.items():
        alike = Guess.objects.filter(**{field: getattr(row, field) for field in fields}).exclude(pk=row.pk)
        for oldest in alike.order_by("-at").values_list("at", flat=True)[most - 1 : most]:
            wait = max(wait, 1, ceil((oldest + WINDOW - now).total_seconds()))
    if wait:
        row.delete()
    return wait


def forgive(name: str, request: HttpRequest | None = None) -> None:
    """With a request, only the guesses from its address: an owner's sign-in must not help a guesser."""
    guesses = Guess.objects.filter(name=_digest(name))
    (guesses.filter(address=_network(request)) if request else guesses).delete()


def _digest(name: str) -> str:
    # People type passwords into the wrong field.
    return salted_hmac("guess", User.normalize_username(name.strip()), algorithm="sha256").hexdigest()


def _network(request: HttpRequest) -> str:
    address = request.META.get("REMOTE_ADDR", "")
    if ":" in address and "." not in address:  # one IPv6 subscriber holds a whole /64
        try:
            return str(ip_network((address, 64), strict=False))
        except ValueError:
            pass
    return address[:64]


class Rate:
    """Requests by caller in the current minute. In memory, so that counting costs no write."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.began = time.monotonic()
        self.counts: Counter[tuple[object, str]] = Counter()

    def wait(self, where: object, name: str, most: int | None = None) -> int:
        """Counts a request. Returns the seconds to wait, or 0 to go on."""
        with self.lock:
            now = time.monotonic()
            if now - self.began >= 60:
                self.began, self.counts = now, Counter()
            self.counts[where, name] += 1
            over = self.counts[where, name] > (most or settings.AISOC_REQUESTS_A_MINUTE)
            return ceil(self.began + 60 - now) if over else 0


rate = Rate()


def stranger(request: HttpRequest, what: str) -> int:
    """Each `what` has its own count, so that wrong tokens do not stop Prometheus at the same address."""
    return rate.wait(_network(request), what, settings.AISOC_STRANGER_REQUESTS_A_MINUTE)


def too_many_strangers() -> str:
    return (
        f"Over {settings.AISOC_STRANGER_REQUESTS_A_MINUTE:,} requests a minute came from this address with "
        "no token or a wrong one (AISOC_STRANGER_REQUESTS_A_MINUTE). A good token still works."
    )


def too_fast() -> str:
    return (
        f"Over {settings.AISOC_REQUESTS_A_MINUTE:,} requests a minute (AISOC_REQUESTS_A_MINUTE). "
        "Slow down, or send alerts in batches."
    )
