"""The home folder, the secret, the database and the installed applications."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import dj_database_url

from aisoc.settings import env

AISOC_HOME = Path(env.text("AISOC_HOME", "~/.aisoc")).expanduser().resolve()
AISOC_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def _secret(path: Path) -> str:
    if not path.exists():
        # A link is atomic, so processes that start together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()


SECRET_KEY = env.text("AISOC_SECRET_KEY") or _secret(AISOC_HOME / "secret")
DEBUG = env.flag("AISOC_DEBUG", False)

EMBEDDED: dict[str, Any] = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": AISOC_HOME / "aisoc.sqlite3",
    "CONN_MAX_AGE": 60,  # a new connection parses the whole schema
    "OPTIONS": {
        "timeout": 120,
        # Taking the write lock at BEGIN makes a second writer wait instead of fail.
        "transaction_mode": "IMMEDIATE",
        # Each of a server's threads has a cache of its own.
        # The size limit gives back the room that the log takes during a long backup.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-8000; "
        "PRAGMA journal_size_limit=64000000",
    },
}
_URL = env.text("DATABASE_URL")
DATABASES: dict[str, Any] = {
    "default": dj_database_url.parse(_URL, conn_max_age=60, conn_health_checks=True) if _URL else EMBEDDED
}
if "postgresql" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "aisoc.tenancy",
    "kb",
    "triage",
]

USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False
