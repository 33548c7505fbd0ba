import pytest

from kb.runbooks import library
from kb.runbooks.files import File


@pytest.fixture
def add(operator):
    """Ingests one text, and gives its version."""

    def ingest(path, text, kind=None, caller=operator, **options):
        (outcome,) = library.ingest(caller, [File(path, text.encode())], kind, **options)
        assert outcome.version, outcome.reason
        return outcome.version

    return ingest
