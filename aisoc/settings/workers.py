"""Celery. Without REDIS_URL the work runs in threads of `aisoc serve`."""

from aisoc.settings import env

REDIS_URL = env.text("REDIS_URL")
