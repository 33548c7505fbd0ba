from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from triage.models import Case
from triage.services.story import tell
from triage.web.argument import Argument
from triage.web.feedback import panel


@page(Role.ANALYST)
def case(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    found = caller.access(Case, pk)
    story = tell(found)
    lead = found.lead.investigation if found.lead else None
    context = {
        "case": found,
        "story": story,
        "argument": Argument(lead, elsewhere=True) if lead else None,
        "feedback": panel(caller, found, story.shown),
    }
    return render(request, "cases/case.html", context)


urlpatterns = [path("cases/<int:pk>/", case, name="case")]
