"""Signing in and out, and a user's own account."""

from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, LogoutView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Preference, Role
from aisoc.tenancy.services import log_change


def _zones() -> list[tuple[str, str]]:
    return [(zone, zone) for zone in ["UTC", *sorted(zone for zone in available_timezones() if "/" in zone)]]


class DisplayForm(forms.Form):
    time_zone = forms.ChoiceField(choices=_zones, help_text="Times are shown and typed in this zone.")
    theme = forms.ChoiceField(choices=Preference.Theme.choices, required=False)


@page(Role.SENSOR)
def account(request: HttpRequest, caller: Caller) -> HttpResponse:
    assert caller.user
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
    if password.is_valid():
        with transaction.atomic():
            update_session_auth_hash(request, password.save())
            log_change(caller, "user.change_password", caller.name)
        messages.success(request, "Your password was changed, and your other sessions were ended.")
        return redirect("account")
    return render(request, "accounts/account.html", {"display": display, "password": password})


urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("account/", account, name="account"),
]
