import logging
import socket

import pytest


@pytest.fixture
def offline(monkeypatch):
    """For tests that call every route: whatever address one is given, it connects to none."""

    def refuse(*args):
        raise OSError("this test makes no connections")

    monkeypatch.setattr("aisoc.outbound.resolve", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    logging.disable(logging.WARNING)  # thousands of refusals would bury a failure
    yield
    logging.disable(logging.NOTSET)
