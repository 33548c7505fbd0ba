"""Each module of pages brings its own `urlpatterns`."""

from django.urls import include, path

MODULES = [
    "alerts",
    "ask",
    "baseline",
    "case",
    "destinations",
    "entities",
    "episodes",
    "estate",
    "events",
    "feedback",
    "health",
    "mappings",
    "memory",
    "metrics",
    "model",
    "probes",
    "queue",
    "replay",
    "skills",
    "sources",
]

urlpatterns = [path("", include(f"triage.web.{module}")) for module in MODULES]
