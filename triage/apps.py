from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate

from aisoc.planner import set_statistics
from aisoc.writers import announce_waits


class TriageConfig(AppConfig):
    name = "triage"

    def ready(self) -> None:
        from kb.runbooks import searching
        from triage.cases import membership
        from triage.casework import resolving
        from triage.incidents import events

        post_migrate.connect(set_statistics, sender=self)
        connection_created.connect(announce_waits)
        membership.refreshed_together.connect(_announce)
        resolving.decided.connect(_follow)
        resolving.recorded.connect(_follow_rows)
        events.happened.connect(_tell)
        searching.connect(_as_triage_asks)


def _as_triage_asks(tenant: Any, text: str, **_: object) -> str:
    from triage.investigation.context.runbook_search import as_triage_asks

    return as_triage_asks(tenant, text)


def _announce(cases: Any, **_: object) -> None:
    from triage.connections.notifications import news  # late, since most commands change no case
    from triage.incidents import relating

    tenant = cases[0].tenant_id
    # Asked once for many cases, since most often the answer is no.
    heard = not cases[1:] or news.is_heard(tenant)
    related = not cases[1:] or relating.any_open(tenant)
    for case in cases:
        if heard:
            news.announce(case)
        if related:
            relating.relate(case)


def _follow(case: Any, **_: object) -> None:
    from triage.connections.notifications import news
    from triage.incidents import following

    following.follow(case)
    news.tell_of_verdict(case)


def _follow_rows(case: Any, **_: object) -> None:
    from triage.incidents import following

    if case.verdict != "attack":  # its incident was kept for rows that have only now been replaced
        following.follow(case)


def _tell(case: Any, event: str, headline: str, text: str, **_: object) -> None:
    from triage.connections.notifications import news

    news.tell(case, event, headline, text)
