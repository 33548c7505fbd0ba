from collections.abc import Iterable

from django.db.models.expressions import RawSQL

from triage.store import sql


def listed(ids: Iterable[int]) -> RawSQL:
    """For an `__in` lookup. It is one parameter, where the ORM would prepare each id by itself."""
    statement, parameter = sql.numbers(ids)
    return RawSQL(statement, [parameter])
