"""Single sign-on, against a provider that these tests start on loopback."""

import httpx
import pytest
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from aisoc.tenancy import sso, users
from aisoc.tenancy.models import Identity, Member, Role

NAME = "analyst1@example.org"


@pytest.fixture(scope="module")
def issuer():
    with run_server_in_thread() as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture(autouse=True)
def configured(issuer, settings, operator):
    settings.AISOC_OIDC_ISSUER = issuer
    settings.AISOC_OIDC_CLIENT_ID, settings.AISOC_OIDC_CLIENT_SECRET = "aisoc", "secret"
    sso._client.cache_clear()
    users.invite(operator, NAME, Role.ANALYST, sso=True)


@pytest.fixture
def approve(issuer):
    def at_the_provider(client, subject="id-1", onward="/episodes/", edit=lambda url: url, **claims):
        """Returns the address that the provider sends the browser back to."""
        claims = {"email": NAME, "email_verified": True} | claims
        httpx.put(f"{issuer}/users/{subject}", json=claims, trust_env=False).raise_for_status()
        url = httpx.URL(client.get("/sign-in/sso/", {"next": onward}).url)
        assert url.params["code_challenge_method"] == "S256"
        return httpx.post(edit(url), data={"sub": subject}, trust_env=False).headers["location"]

    return at_the_provider


def is_in(client):
    return client.get("/cases/").status_code == 200


def test_an_invited_user_signs_in_and_keeps_the_account_under_a_new_address(client, approve):
    assert client.get(approve(client, email=NAME.upper())).url == "/episodes/"
    assert is_in(client) and client.session.get_expiry_age() > 3600
    again = Client()
    assert again.get(approve(again, email="renamed@example.org", onward="//example.org/")).url == "/"
    assert again.get("/cases/").wsgi_request.caller.name == NAME


def test_a_reused_address_does_not_inherit_the_account(client, approve):
    client.get(approve(client))
    newcomer = Client()
    assert "Ask an admin" in newcomer.get(approve(newcomer, "id-2"), follow=True).text
    assert not is_in(newcomer)


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"email": "stranger@example.org"}, "Ask an admin"),
        ({"email": "local@example.org"}, "Ask an admin"),
        ({"email_verified": False}, "has not verified"),
    ],
)
def test_others_are_refused(client, approve, operator, claims, why):
    users.invite(operator, "local@example.org", Role.ADMIN)
    assert why in client.get(approve(client, **claims), follow=True).text
    assert not is_in(client) and not Identity.objects.exists()


def test_an_answer_works_once_and_only_in_the_browser_that_asked(client, approve):
    back, other = approve(client), Client()
    assert "Single sign-on failed" in other.get(back, follow=True).text and not is_in(other)
    client.get(back)
    assert is_in(client)
    client.post("/sign-out/")
    client.get(back)
    assert not is_in(client)


def test_a_token_for_another_request_is_refused(client, approve):
    client.get(approve(client, edit=lambda url: url.copy_set_param("nonce", "another")))
    assert not is_in(client)


def test_a_token_signed_by_another_key_is_refused(client, approve, monkeypatch):
    back, provider = approve(client), sso._provider()
    keys = [
        key | {"n": key["n"][:9] + key["n"][9:-9][::-1] + key["n"][-9:]}
        for key in provider.fetch_jwk_set()["keys"]
    ]
    monkeypatch.setattr(provider, "fetch_jwk_set", lambda force=False: {"keys": keys})
    client.get(back)
    assert not is_in(client)


def test_a_provider_that_fails_leaves_the_password_form(client, settings, issuer):
    settings.AISOC_OIDC_ISSUER = f"{issuer}/nowhere"
    answer = client.get("/sign-in/sso/", follow=True)
    assert "Single sign-on failed" in answer.text and 'name="password"' in answer.text


def test_an_admin_cannot_give_such_an_account_a_password(client_as):
    admin, member = client_as("admin"), Member.objects.get(user__username=NAME)
    assert "has no password" in admin.post(f"/members/{member.pk}/", {"reset": ""}, follow=True).text
