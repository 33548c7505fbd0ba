"""What the operator lets a tenant's admin connect to."""

from ipaddress import ip_network

from django.core.exceptions import ImproperlyConfigured

from aisoc.settings import env

try:
    AISOC_OUTBOUND_ALLOW = [ip_network(word, strict=False) for word in env.words("AISOC_OUTBOUND_ALLOW")]
except ValueError as error:
    raise ImproperlyConfigured(f"AISOC_OUTBOUND_ALLOW: {error}; use ranges such as 127.0.0.1/32") from None
