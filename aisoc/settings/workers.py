"""The server, the workers, their logs and their jobs. Without REDIS_URL, `aisoc serve` does the work."""

import os

from django.core.exceptions import ImproperlyConfigured

from aisoc import addresses
from aisoc.settings import env

REDIS_URL = env.text("REDIS_URL")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL is not a Redis address; use redis://HOST:PORT/NUMBER")

AISOC_PORT = env.integer("AISOC_PORT", 8000)
AISOC_TRUSTED_PROXY = env.text("AISOC_TRUSTED_PROXY", "127.0.0.1" if env.flag("AISOC_HTTPS", False) else "")
try:
    addresses.networks("" if AISOC_TRUSTED_PROXY == "*" else AISOC_TRUSTED_PROXY)
except ValueError as _fault:
    raise ImproperlyConfigured(
        f"AISOC_TRUSTED_PROXY: {_fault}; use addresses, ranges such as 10.0.0.0/24, or *"
    ) from None
AISOC_SWEEP_SECONDS = env.number("AISOC_SWEEP_SECONDS", 3, least=0.1)
AISOC_RETENTION_DAYS = env.integer("AISOC_RETENTION_DAYS", 0)
AISOC_DECISION_DAYS = env.integer("AISOC_DECISION_DAYS", 0)

# A person at a terminal wants a few plain lines; a collector wants them all, as JSON.
_FORMAT = env.choice("AISOC_LOG_FORMAT", *(("text", "json") if os.isatty(2) else ("json", "text")))
_LEVEL = env.choice("AISOC_LOG_LEVEL", "auto", "debug", "info", "warning", "error").upper()
if _LEVEL == "AUTO":
    _LEVEL = "INFO" if _FORMAT == "json" else "WARNING"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"()": "aisoc.logs.JsonFormatter"},
        "text": {"()": "aisoc.logs.TextFormatter", "fmt": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _FORMAT, "level": _LEVEL}},
    # Libraries only warn: Celery would otherwise report every sweep.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{name: {"level": _LEVEL} for name in ("aisoc", "kb", "triage")},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # aisoc.request has logged the refusals
        "uvicorn.error": {"level": "ERROR"},  # it warns of every malformed request
    },
}
