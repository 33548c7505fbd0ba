"""Each module of pages brings its own `urlpatterns`."""

from django.urls import include, path

MODULES = [
    "alerts",
    "case",
    "entities",
    "episodes",
    "estate",
    "events",
    "feedback",
    "health",
    "mappings",
    "metrics",
    "model",
    "probes",
    "queue",
]

urlpatterns = [path("", include(f"triage.web.{module}")) for module in MODULES]
