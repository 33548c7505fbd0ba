import pytest

from aisoc.tenancy.access import Caller
from aisoc.tenancy.services import tenant_named

pytest_plugins = ["tests.services", "tests.pages", "tests.auditing", "tests.sharing"]


@pytest.fixture
def tenant(db):
    return tenant_named("default")


@pytest.fixture
def other_tenant(db):
    return tenant_named("other")


@pytest.fixture
def operator(tenant):
    return Caller.operator(tenant)
