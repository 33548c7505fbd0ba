"""What feedback has taught: statements, priors and conflicts."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from kb.memory import MOST_TEXT
from kb.models import Statement
from triage.casework import consequences, feedback, recording
from triage.engine.words import count
from triage.learning import memory, review, statements
from triage.models import Feedback

MOST_SOURCES = 50


class StatementForm(forms.Form):
    text = forms.CharField(label="Statement", max_length=MOST_TEXT, widget=forms.Textarea({"rows": 3}))
    needed = forms.IntegerField(label="Analysts who must concur", min_value=1, max_value=memory.MOST_NEEDED)
    last_day = forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


@page(Role.ANALYST)
def listing(request: HttpRequest, caller: Caller, tab: str) -> HttpResponse:
    tenant = caller.tenant
    remembered = statements.listed(tenant)
    contested = [each for each in remembered if each.state == "conflict"]
    waiting, disputes = review.unconfirmed(tenant), review.disputes(tenant)
    rows: Any = {"statements": remembered, "unconfirmed": waiting, "conflicts": disputes}.get(tab)
    context = {
        "tab": tab,
        "page": paged(request, review.priors(tenant) if rows is None else rows),
        "contested": contested,
        "counts": {"unconfirmed": len(waiting), "conflicts": len(disputes) + len(contested)},
    }
    return render(request, f"memory/{tab}.html", context)


@page(Role.ANALYST)
def statement(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    found = caller.access(Statement, pk)
    remembered = statements.one(found)
    initial = {
        "text": remembered.text,
        "needed": remembered.needed,
        "last_day": timezone.localdate(remembered.expires_at),
    }
    form = StatementForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_bound:
        caller.require(Role.LEAD)
    if form.is_valid():
        data = form.cleaned_data
        expiry = datetime.combine(data["last_day"], time(23, 59), timezone.get_current_timezone())
        try:
            memory.edit(caller, found, data["text"], data["needed"], expiry)
        except Refused as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Saved. Earlier investigations keep the words that they were given.")
            return redirect("statement", pk)
    uses = memory.uses(found).select_related("episode__rule", "episode__host").order_by("-pk")
    context = {
        "remembered": remembered,
        "sources": remembered.sources[::-1][:MOST_SOURCES],
        "revisions": found.revisions.order_by("-pk"),
        "page": paged(request, uses, 20),
        "form": form,
    }
    return render(request, "memory/statement.html", context)


@page(Role.LEAD)
@require_POST
def retire(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    again = consequences.retire(caller, caller.access(Statement, pk))
    messages.success(request, f"Retired. {count(again, 'dismissal')} will be investigated again.")
    return redirect("statement", pk)


@page(Role.LEAD)
@require_POST
def withdraw(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    try:
        rows = feedback.retract_prior(caller, caller.access(Feedback, pk), recording.AT_ONCE)
    except Refused as error:
        messages.error(request, str(error))
    else:
        again = "What the prior closed will be investigated again."
        messages.success(request, f"Withdrew {count(rows, 'verdict')}. {again}")
    return redirect("priors")


urlpatterns = [
    path("memory/", listing, {"tab": "statements"}, name="memory"),
    path("memory/priors/", listing, {"tab": "priors"}, name="priors"),
    path("memory/unconfirmed/", listing, {"tab": "unconfirmed"}, name="unconfirmed"),
    path("memory/conflicts/", listing, {"tab": "conflicts"}, name="conflicts"),
    path("memory/priors/<int:pk>/withdraw/", withdraw, name="prior-withdraw"),
    path("memory/<int:pk>/", statement, name="statement"),
    path("memory/<int:pk>/retire/", retire, name="statement-retire"),
]
