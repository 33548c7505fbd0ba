"""The first day: backfill old alerts, then clear what recurs."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from triage import formats
from triage.casework import baseline, consequences
from triage.due import wake
from triage.engine.words import count
from triage.intake.backfill import backfill
from triage.intake.reading import options_for
from triage.investigation.investigate import due
from triage.models import Feedback
from triage.models.recordings import Recording
from triage.web.feedback import REASONS

BENIGN_REASONS = [choice for choice in REASONS if choice[0] != Feedback.Reason.CONFIRMED_ATTACK]


class ClearForm(forms.Form):
    reason = forms.ChoiceField(choices=[("", "None given"), *BENIGN_REASONS], required=False)
    up_to = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**62)


class BackfillForm(forms.Form):
    file = forms.FileField(label="Old alerts", help_text="Any supported format, plain or gzipped.")


@page(Role.LEAD)
def groups(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = ClearForm(request.POST)
    if request.method == "POST":
        ids = request.POST.getlist("group")
        if not ids or not form.is_valid():
            messages.error(request, "Tick the groups to clear first.")
            return redirect("baseline")
        up_to, reason = form.cleaned_data["up_to"], form.cleaned_data["reason"]
        try:
            cleared = baseline.clear(caller, ids, up_to, reason, at_once=baseline.AT_ONCE)
        except Refused as error:
            messages.error(request, str(error))
            return redirect("baseline")
        episodes = count(sum(len(group.members) for group in cleared), "episode")
        messages.success(
            request,
            f"Cleared {episodes} in {count(len(cleared), 'group')}. Their repeats stay out of the queue.",
        )
        if changed := len(ids) - len(cleared):
            messages.warning(
                request, f"{count(changed, 'group')} had changed, and nothing in them was cleared."
            )
        return redirect("baseline")
    if "group" in request.GET:
        return _group(request, caller)
    up_to = baseline.mark(caller.tenant)
    context = {
        "page": paged(request, baseline.groups(caller.tenant, up_to)),
        "form": ClearForm(initial={"up_to": up_to}),
        "upload": BackfillForm(),
        "due": due(caller.tenant).count(),
        "clearing": Recording.objects.filter(tenant=caller.tenant, on_case=False).exclude(verdict="").count(),
    }
    return render(request, "memory/baseline.html", context)


def _group(request: HttpRequest, caller: Caller) -> HttpResponse:
    group = next((g for g in baseline.groups(caller.tenant) if g.id == request.GET["group"]), None)
    if group is None:
        messages.warning(request, "That group has been cleared, or is no longer on offer.")
        return redirect("baseline")
    members = paged(request, group.members)
    members.object_list = baseline.load(list(members))
    return render(request, "memory/group.html", {"group": group, "page": members})


@page(Role.LEAD)
@require_POST
def upload(request: HttpRequest, caller: Caller) -> HttpResponse:
    form = BackfillForm(request.POST, request.FILES)
    if not form.is_valid():
        messages.error(request, "Choose a file that is not empty.")
        return redirect("baseline")
    file = form.cleaned_data["file"]
    options = options_for(caller.tenant, settings.AISOC_MAX_POST_MB << 20)
    result = backfill(caller, formats.read_all(file.file, options), file.name)
    consequences.of_backfill(caller.tenant)
    wake()
    if result.gave_nothing:
        messages.error(request, "The file gave no alert.")
    else:
        known = f"{result.duplicates:,} were already stored"
        messages.success(request, f"Backfilled {count(result.accepted, 'alert')}; {known}.")
    for doubt in result.half_read:
        remedy = "An admin can map their fields on the Rejected records page."
        messages.warning(request, f"{count(doubt.count, 'alert')} half read: {doubt.reason}. {remedy}")
    if result.passed_over:
        messages.info(request, f"Passed over {count(result.passed_over, 'record')} with no alert.")
    if result.rejected:
        first = result.rejected[0]
        messages.warning(
            request,
            f"{count(result.unreadable, 'record')} could not be read. Record {first.record}: {first.reason}",
        )
    return redirect("baseline")


urlpatterns = [
    path("baseline/", groups, name="baseline"),
    path("baseline/backfill/", upload, name="backfill"),
]
