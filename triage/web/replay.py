"""Pages for starting a replay and reading its report."""

from datetime import datetime

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage.evaluation.replay import export, requests
from triage.models.evaluations import Replay
from triage.web import documents


class ReplayForm(forms.Form):
    split = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": "50%"}),
        help_text="A time such as 2026-03-10 12:00, or the share of episodes that is history.",
    )
    alerts = forms.FileField(
        label="Alert file", required=False, help_text="Without one, your analysts' decisions are the answers."
    )
    labels = forms.FileField(label="Label file", required=False, help_text="CSV with record and label.")
    unfrozen = forms.BooleanField(
        label="Use today's knowledge",
        required=False,
        help_text="For comparison only: it may hold the answers.",
    )


@page(Role.LEAD)
def replays(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = ReplayForm(request.POST, request.FILES) if request.method == "POST" else ReplayForm()
    if form.is_valid():
        try:
            return redirect("replay-report", requests.request(caller, **form.cleaned_data).pk)
        except requests.BadRequest as error:
            form.add_error(error.field, str(error))
    rows = paged(request, Replay.objects.filter(tenant=caller.tenant).order_by("-pk"), 20)
    return render(request, "replay/list.html", {"form": form, "page": rows})


@page(Role.LEAD)
def report(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    job = caller.access(Replay, pk)
    if "HX-Request" in request.headers:
        return (
            render(request, "replay/progress.html", {"job": job})
            if job.unfinished
            else HttpResponseClientRefresh()
        )
    if job.report is None:
        return render(request, "replay/report.html", {"job": job})
    context = {
        "job": job,
        "report": job.report,
        "missed": [row | {"time": datetime.fromisoformat(row["time"])} for row in job.report["missed"]],
        "rates": export.rates(job.report),
        "sources": export.sources(job.report),
        "facts": export.method_facts(job.report),
    }
    return render(request, "replay/report.html", context)


@page(Role.LEAD)
def download(request: HttpRequest, caller: Caller, pk: int, suffix: str) -> HttpResponse:
    found = caller.access(Replay, pk).report
    if found is None:
        raise Http404("This replay has no report.")
    return documents.download(f"replay-{pk}", suffix, found, export.markdown)


urlpatterns = [
    path("replay/", replays, name="replay"),
    path("replay/<int:pk>/", report, name="replay-report"),
    path("replay/<int:pk>/report.md", download, {"suffix": "md"}, name="replay-markdown"),
    path("replay/<int:pk>/report.json", download, {"suffix": "json"}, name="replay-json"),
]
