from typing import Any

from django.apps import AppConfig


class TriageConfig(AppConfig):
    name = "triage"

    def ready(self) -> None:
        from triage.services import cases

        cases.refreshed.connect(_announce)


def _announce(case: Any, **_: object) -> None:
    from triage.services.notifications import news  # late, since most commands change no case

    news.announce(case)
