import os
import subprocess
import sys

import pytest
from django.db.models import F
from django.test import Client

from aisoc.tenancy import throttle, users
from aisoc.tenancy.models import Guess, Role


@pytest.fixture
def password(operator):
    return users.add_member(operator, "analyst1", Role.ANALYST)


def sign_in(password, name="analyst1", address="192.0.2.1"):
    return Client(REMOTE_ADDR=address).post("/sign-in/", {"username": name, "password": password})


def test_guessing_is_stopped_for_a_while_without_locking_the_owner_out(password):
    assert {sign_in("wrong", " analyst1" if n % 2 else "analyst1").status_code for n in range(10)} == {200}
    refused = sign_in(password)
    assert (refused.status_code, "Try again in 15 min" in refused.text) == (429, True)
    assert 0 < int(refused["Retry-After"]) <= 900
    assert sign_in(password, address="192.0.2.2").status_code == 302
    assert sign_in(password).status_code == 429
    Guess.objects.update(at=F("at") - throttle.WINDOW)
    assert sign_in(password).status_code == 302


def test_guesses_spread_over_names_or_addresses_are_stopped_too(password, monkeypatch, operator):
    monkeypatch.setattr(throttle, "MOST_GUESSES", dict.fromkeys(throttle.MOST_GUESSES, 3))
    assert [sign_in("x", f"user{n}", f"2001:db8::{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert [sign_in("x", address=f"192.0.2.{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    user = users.User.objects.get(username="analyst1")
    assert sign_in(users.reset_password(operator, user)).status_code == 302


def test_right_passwords_are_not_counted(password):
    assert {sign_in(password).status_code for _ in range(12)} == {302}


def test_a_session_cannot_be_used_to_guess_its_password(client_as):
    client = client_as("analyst")
    statuses = [client.post("/account/", {"old_password": "wrong"}).status_code for _ in range(11)]
    assert statuses == [200] * 10 + [429]


def test_one_callers_rate_is_limited_and_recovers(api_as, client_as, settings, monkeypatch):
    monkeypatch.setattr(throttle, "rate", throttle.Rate())
    settings.AISOC_REQUESTS_A_MINUTE = 2
    busy, person = api_as("analyst"), client_as("analyst")
    for client, url in ((busy, "/api/v1/cases"), (person, "/alerts/")):
        *allowed, refused = (client.get(url) for _ in range(3))
        assert [answer.status_code for answer in (*allowed, refused)] == [200, 200, 429]
        assert "AISOC_REQUESTS_A_MINUTE" in refused.text and 0 < int(refused["Retry-After"]) <= 60
    assert api_as("analyst").get("/api/v1/cases").status_code == 200
    throttle.rate.began -= 60
    assert busy.get("/api/v1/cases").status_code == 200


def test_strangers_are_limited_without_locking_out_anyone_at_their_address(
    api_as, client, password, settings, monkeypatch
):
    monkeypatch.setattr(throttle, "rate", throttle.Rate())
    settings.AISOC_STRANGER_REQUESTS_A_MINUTE = 2
    wrong = {"Authorization": "Bearer wrong"}
    tries = [client.get("/api/v1/cases", headers=headers) for headers in ({}, wrong, {}, wrong)]
    assert [answer.status_code for answer in tries] == [401, 401, 429, 429]
    assert "A good token still works" in tries[-1].json()["detail"] and int(tries[-1]["Retry-After"]) > 0
    assert client.get("/metrics", headers=wrong).status_code == 429
    assert client.get("/api/v1/cases", REMOTE_ADDR="192.0.2.9").status_code == 401
    assert [client.get("/metrics").status_code for _ in range(3)] == [200, 200, 429]
    assert {api_as("analyst").get(url).status_code for url in ("/api/v1/cases", "/metrics")} == {200}
    assert {client.get(url, follow=True).status_code for url in ("/healthz", "/") for _ in range(3)} == {200}
    assert sign_in(password, address="127.0.0.1").status_code == 302


def test_the_default_rate_admits_a_minute_of_5000_alerts_a_second_in_batches_of_25():
    rate = throttle.Rate()
    assert not any(rate.wait(1, "sensor") for _ in range(60 * 5000 // 25))


@pytest.mark.parametrize(
    ("url", "size", "why"),
    [
        ("/api/v1/alerts", 300 << 20, "over 256 MB"),
        ("/upload/", 300 << 20, "over 256 MB"),
        ("/account/", 33 << 20, "over 32 MB"),
        ("/api/v1/feedback", 33 << 20, "over 32 MB"),
        ("/sign-in/", 1 << 20, "at most 64 KB"),
    ],
)
def test_a_large_body_is_refused_unread(client, db, url, size, why):
    answer = client.post(url, "a=b", "application/x-www-form-urlencoded", CONTENT_LENGTH=str(size))
    assert (answer.status_code, why in answer.text) == (413, True)


@pytest.mark.parametrize(
    ("body", "status", "why"),
    [
        ("[" * 200 + "]" * 200, 400, "100 levels"),
        ("[" * 100_000, 400, "not JSON"),
        ('{"text": "\\ud800"}', 400, "not JSON"),
        (" " * (2 << 20), 413, "over 1 MB"),
    ],
    ids=["deep", "endless", "surrogate", "large"],
)
def test_bad_json_is_refused_with_its_cause(api_as, settings, body, status, why):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1 << 20
    answer = api_as("analyst").post("/api/v1/kb/query", body, content_type="application/json")
    assert (answer.status_code, why in answer.json()["detail"]) == (status, True)


def test_the_api_refuses_in_json_even_where_it_has_no_route(client, db):
    assert client.get("/api/v1/nowhere").json() == {"detail": "Not Found."}
    assert "AISOC_ALLOWED_HOSTS" in client.get("/api/v1/cases", HTTP_HOST="soc.example.org").json()["detail"]


def test_the_deployment_check_is_clean_behind_tls(tmp_path):
    env = os.environ | {"AISOC_HOME": str(tmp_path), "AISOC_HTTPS": "1"}
    command = [sys.executable, "-m", "django", "check", "--deploy", "--settings=aisoc.settings"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr
