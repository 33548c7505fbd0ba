import logging
import socket

import pytest

from aisoc.tenancy import throttle


@pytest.fixture
def offline(monkeypatch, settings):
    """For tests that call every route: whatever address one is given, it connects to none."""

    def refuse(*args):
        raise OSError("this test makes no connections")

    monkeypatch.setattr("aisoc.outbound.resolve", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(throttle, "rate", throttle.Rate())
    settings.AISOC_STRANGER_REQUESTS_A_MINUTE = 10**6
    logging.disable(logging.WARNING)  # thousands of refusals would bury a failure
    yield
    logging.disable(logging.NOTSET)
