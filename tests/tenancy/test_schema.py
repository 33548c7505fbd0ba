"""schemathesis with all its checks, in process, short and seeded. AISOC_TEST_EXAMPLES makes it longer.

`offline` keeps the addresses that it makes up from being called. docs/api.md has the long run.
"""

import os
from contextlib import suppress

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.core.control import SkipTest

from aisoc.tenancy.models import Role
from aisoc.tenancy.tokens import create_token
from tests.intrusion import intrusion, routine
from triage.models import Case, Episode, Investigation

EXAMPLES = int(os.environ.get("AISOC_TEST_EXAMPLES", 3))


@pytest.fixture
def application(db, offline):
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)  # it would end the test's transaction
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_every_operation_answers_as_described(application, operator, tenant):
    routine(tenant)
    intrusion(tenant)
    rows = {"cases": Case, "episodes": Episode, "investigations": Investigation}
    headers = {"Authorization": f"Bearer {create_token(operator, Role.ADMIN)[1]}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema", application)
    operations = [found.ok() for found in schema.get_all_operations()]
    failures, answered = {}, set()

    def check(case):
        with transaction.atomic():
            response = case.call(headers=headers)
            transaction.set_rollback(True)
        if response.status_code < 300:
            answered.add(case.operation.label)
        case.validate_response(response, headers=headers)

    short = settings(
        max_examples=EXAMPLES,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for operation in operations:
        try:
            if operation.method == "get" and (model := rows.get(operation.path.split("/")[3])):
                check(operation.Case(path_parameters={"id": model.objects.first().pk}))
            for mode in schemathesis.GenerationMode:
                with suppress(Unsatisfiable, SkipTest):  # no request to some operations can be invalid
                    seed(1)(short(given(case=operation.as_strategy(mode))(lambda case: check(case))))()
        except (Exception, BaseExceptionGroup) as error:
            failures[operation.label] = " ".join(map(str, getattr(error, "exceptions", [error])))[:600]
    assert not failures, "\n\n".join(f"{label}: {why}" for label, why in failures.items())
    assert len(operations) > 50 and len(answered) > 25
