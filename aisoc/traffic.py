"""Middleware that logs and times each request."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from prometheus_client import Histogram

log = logging.getLogger("aisoc.request")
REQUESTS = Histogram(
    "aisoc_request_seconds",
    "Time to answer a request, since this server started",
    ["status"],
    buckets=(0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)


def observe(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        started = time.monotonic()
        response = respond(request)
        seconds, status = time.monotonic() - started, response.status_code
        REQUESTS.labels(f"{status // 100}xx").observe(seconds)
        # The query string is left out: it may hold a search or a sign-on code.
        fields = {"method": request.method, "path": request.path, "status": status}
        fields |= {"ms": round(seconds * 1000), "address": request.META.get("REMOTE_ADDR")}
        if caller := getattr(request, "caller", None):
            fields |= {"tenant": caller.tenant.name, "caller": caller.name}
        routine = status < 400 and request.path.startswith(("/healthz", "/metrics", "/static/"))
        level = logging.DEBUG if routine else logging.INFO
        log.log(level, "%s %s %s", request.method, request.path, status, extra={"fields": fields})
        return response

    return middleware
