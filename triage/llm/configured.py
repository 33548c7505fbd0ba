"""The model that the settings name."""

import time
from typing import TYPE_CHECKING

from django.conf import settings

from triage.llm.failures import ModelFailure, TimedOut, Unavailable

if TYPE_CHECKING:
    from triage.llm.adapter import OllamaModel

REST_SECONDS = 30
TIMEOUTS_IN_A_ROW = 3


def connect(timeout: float | None = None) -> "OllamaModel":
    from triage.llm.adapter import OllamaModel  # a run with no model is spared the HTTP libraries

    return OllamaModel(
        settings.OLLAMA_HOST,
        settings.AISOC_MODEL,
        timeout=timeout or settings.AISOC_MODEL_TIMEOUT,
        context=settings.AISOC_MODEL_CONTEXT,
        allow_cloud=settings.AISOC_MODEL_ALLOW_CLOUD,
    )


class Breaker:
    """Remembers for a moment that the server is down or stalled, so that a long queue fails fast."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._fault: ModelFailure | None = None
        self._server = ("", "")
        self._until = 0.0
        self._timeouts = 0

    def check(self) -> None:
        same = self._server == (settings.OLLAMA_HOST, settings.AISOC_MODEL)
        if self._fault and same and time.monotonic() < self._until:
            raise self._fault.with_traceback(None)

    def note(self, fault: ModelFailure) -> None:
        if fault is self._fault:
            return
        self._timeouts = self._timeouts + 1 if isinstance(fault, TimedOut) else 0
        if isinstance(fault, Unavailable) or self._timeouts >= TIMEOUTS_IN_A_ROW:
            self._fault, self._until = fault, time.monotonic() + REST_SECONDS
            self._server = (settings.OLLAMA_HOST, settings.AISOC_MODEL)


breaker = Breaker()
