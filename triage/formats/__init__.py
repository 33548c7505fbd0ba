"""One reader per source: bytes in, alerts out. No Django and no network."""
