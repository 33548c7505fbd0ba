"""Signing in and out, and a user's own account."""

import logging
from math import ceil
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, LogoutView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from aisoc.tenancy import sso, throttle
from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.middleware import refusal
from aisoc.tenancy.models import Preference, Role
from aisoc.tenancy.users import log_to_each_tenant

log = logging.getLogger(__name__)


def _throttled(request: HttpRequest, name: str) -> HttpResponse | None:
    if not (wait := throttle.guess(request, name)):
        return None
    log.warning("Too many wrong passwords, the latest from %s", request.META.get("REMOTE_ADDR"))
    why = f"Too many wrong passwords. Try again in {ceil(wait / 60)} min, or ask an admin for a new password."
    return refusal(request, 429, why, wait)


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(sso=bool(settings.AISOC_OIDC_ISSUER), **context)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _throttled(request, request.POST.get("username", "")) or super().post(request, *args, **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        # Without the name: people type passwords into the wrong field.
        log.warning("A sign-in from %s failed", self.request.META.get("REMOTE_ADDR"))
        return super().form_invalid(form)

    def form_valid(self, form: Any) -> HttpResponse:
        throttle.forgive(form.get_user().username, self.request)
        log.info("%s signed in from %s", form.get_user(), self.request.META.get("REMOTE_ADDR"))
        self.request.session.clear_expired()
        self.request.session.set_expiry(None)  # an abandoned single sign-on shortens it
        return super().form_valid(form)


def _zones() -> list[tuple[str, str]]:
    return [(zone, zone) for zone in ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone)]]


class DisplayForm(forms.Form):
    time_zone = forms.ChoiceField(choices=_zones, help_text="Times are shown and typed in this zone.")
    theme = forms.ChoiceField(choices=Preference.Theme.choices, required=False)


@page(Role.SENSOR)
def account(request: HttpRequest, caller: Caller) -> HttpResponse:
    assert caller.user
    if "old_password" in request.POST and (refused := _throttled(request, caller.name)):
        return refused
    display = DisplayForm(
        request.POST if "time_zone" in request.POST else None,
        initial={"time_zone": caller.time_zone, "theme": caller.theme},
    )
    password = PasswordChangeForm(caller.user, request.POST if "old_password" in request.POST else None)
    password.fields["old_password"].widget.attrs.pop("autofocus")
    if display.is_valid():
        Preference.objects.update_or_create(user=caller.user, defaults=display.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("account")
    if password.is_bound and "old_password" not in password.errors:
        throttle.forgive(caller.name, request)
    if password.is_valid():
        with transaction.atomic():
            update_session_auth_hash(request, password.save())
            log_to_each_tenant(caller.user, "user.change_password")
        messages.success(request, "Your password was changed, and your other sessions were ended.")
        return redirect("account")
    return render(request, "accounts/account.html", {"display": display, "password": password})


urlpatterns = [
    path("sign-in/", SignIn.as_view(), name="sign-in"),
    path("sign-in/sso/", sso.start, name="sso"),
    path("sign-in/sso/callback/", sso.callback, name="sso-callback"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("account/", account, name="account"),
]
