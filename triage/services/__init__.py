"""Everything that writes. Pages, the API, tasks and commands call these."""
