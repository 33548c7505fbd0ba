"""The model's debates."""

from triage.services.agenda import NotDebatable, queue, request_debate, waiting

__all__ = ["NotDebatable", "queue", "request_debate", "waiting"]
