from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from aisoc.tenancy.models import Change, Member


def run(*arguments):
    out = StringIO()
    call_command(*arguments, stdout=out, stderr=StringIO())
    return out.getvalue().strip()


def signs_in(client, name, password):
    return client.post("/sign-in/", {"username": name, "password": password}).status_code == 302


def test_a_new_user_signs_in_with_the_printed_password(client, db):
    password = run("user", "create", "analyst1", "--role", "analyst")
    assert not signs_in(client, "analyst1", "analyst1")
    assert signs_in(client, "analyst1", password)
    assert client.get("/", follow=True).request["PATH_INFO"] == "/cases/"
    client.post("/sign-out/")
    assert client.get("/cases/").url == "/sign-in/?next=/cases/"


def test_a_second_tenant_keeps_the_password_and_can_be_chosen(client, db):
    password = run("user", "create", "analyst1", "--role", "analyst")
    assert run("user", "create", "analyst1", "--role", "lead", "--tenant", "lab") == ""
    assert signs_in(client, "analyst1", password)
    client.get("/?tenant=lab", follow=True)
    caller = client.get("/cases/").wsgi_request.caller
    assert (caller.tenant.name, caller.role, caller.other_tenants) == ("lab", "lead", ("default",))
    assert Change.objects.filter(action="member.set").count() == 2


def test_nobody_can_choose_a_tenant_that_they_are_not_in(client_as, other_tenant):
    assert client_as("admin").get("/cases/?tenant=other").wsgi_request.caller.tenant.name == "default"


def test_a_reset_ends_sessions(client_as):
    client = client_as("analyst", name="analyst1")
    password = run("user", "reset", "analyst1")
    assert client.get("/cases/").status_code == 302
    assert client.get("/cases/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert signs_in(client, "analyst1", password)


@pytest.mark.parametrize("call", ["user create a/b --role lead", "user reset nobody", "token revoke 99"])
def test_wrong_calls_exit_with_2(db, call):
    with pytest.raises(CommandError) as error:
        run(*call.split())
    assert error.value.returncode == 2


def test_error_pages_say_why(client_as):
    sensor = client_as("sensor")
    assert "needs the analyst role" in sensor.get("/cases/").text
    assert "nothing at this address" in sensor.get("/nowhere").text
    assert sensor.get("/cases/?q=%00").status_code == 400
    Member.objects.all().delete()
    assert "belongs to no tenant" in sensor.get("/cases/").text


def test_a_user_changes_their_own_password(client_as):
    client = client_as("analyst", name="analyst1")
    old, new = run("user", "reset", "analyst1"), "a much longer phrase"
    assert signs_in(client, "analyst1", old)
    client.post("/account/", {"old_password": old, "new_password1": new, "new_password2": new})
    assert client.get("/cases/").status_code == 200
    assert signs_in(client, "analyst1", new)


def test_signing_in_and_choosing_a_theme_in_a_browser(page_as):
    password = run("user", "create", "analyst1", "--role", "analyst")
    page = page_as(None)
    policy = page.goto("/account/").headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    page.get_by_label("Username").fill("analyst1")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Theme").select_option("dark")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Saved.").wait_for()
    assert page.locator("html").get_attribute("data-theme") == "dark"
