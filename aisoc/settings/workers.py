"""The server and the workers. Without REDIS_URL the work runs in threads of `aisoc serve`."""

from django.core.exceptions import ImproperlyConfigured

from aisoc.settings import env

REDIS_URL = env.text("REDIS_URL")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL is not a Redis address; use redis://HOST:PORT/NUMBER")

AISOC_PORT = env.integer("AISOC_PORT", 8000)
AISOC_TRUSTED_PROXY = env.text("AISOC_TRUSTED_PROXY", "127.0.0.1" if env.flag("AISOC_HTTPS", False) else "")
AISOC_SWEEP_SECONDS = env.number("AISOC_SWEEP_SECONDS", 3, least=0.1)
