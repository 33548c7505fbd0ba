from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.generic import RedirectView

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage.models import Case


@page(Role.ANALYST)
def queue(request: HttpRequest, caller: Caller) -> HttpResponse:
    cases = Case.objects.filter(tenant=caller.tenant, status__in=Case.ACTIVE).order_by("-urgency", "-pk")
    return render(request, "cases/queue.html", {"page": paged(request, cases)})


urlpatterns = [
    path("", RedirectView.as_view(pattern_name="queue", query_string=True)),
    path("cases/", queue, name="queue"),
]
