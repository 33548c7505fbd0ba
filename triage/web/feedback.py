"""The form for an analyst's own verdict, on a case or on one episode."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Max, Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from aisoc.errors import Refused
from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from triage.casework import feedback, recording, verdicts
from triage.casework.feedback import Opinion, Recorded, Shown
from triage.engine.words import count
from triage.learning import memory, review
from triage.models import Case, Episode, Feedback
from triage.models.recordings import Recording

REASONS = [(code, code.replace("_", " ").capitalize()) for code in Feedback.Reason.values]
MOST_LISTED = 20


class OpinionForm(forms.Form):
    verdict = forms.ChoiceField(choices=Feedback.Verdict.choices)
    reason = forms.ChoiceField(choices=[("", "Choose a reason"), *REASONS], required=False)
    note = forms.CharField(required=False, max_length=feedback.MOST_NOTE, widget=forms.Textarea({"rows": 2}))

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if not self.errors:
            # Only a statement that the analyst was shown is remembered.
            try:
                feedback.check_reason(data["verdict"], data["reason"])
                data["opinion"] = Opinion(
                    data["verdict"], data["reason"], data["note"], data.get("about", "")
                )
            except Refused as error:
                raise forms.ValidationError(str(error)) from error
        return data


class FeedbackForm(OpinionForm):
    shown = forms.RegexField(r"^\d{1,18}:\d{0,18}( \d{1,18}:\d{0,18})*$", widget=forms.HiddenInput)
    about = forms.CharField(required=False, strip=False)  # chosen in feedback/preview.html
    # Sent from feedback/caution.html: the newest of the verdicts that the analyst was warned of.
    heeded = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        # The browser asks for it; only the Benign button lets the browser check.
        self.fields["reason"].widget.attrs["required"] = True

    def clean_shown(self) -> Shown:
        pairs = (pair.split(":") for pair in self.cleaned_data["shown"].split())
        return {int(episode): int(run) if run else None for episode, run in pairs}


def panel(caller: Caller, subject: Case | Episode, shown: Shown) -> dict[str, Any]:
    """What `feedback/panel.html` needs, as `feedback`."""
    is_case = isinstance(subject, Case)
    episodes = subject.episodes.all() if isinstance(subject, Case) else Episode.objects.filter(pk=subject.pk)
    about = subject.lead_id if isinstance(subject, Case) else subject.pk
    given = _given(caller, feedback.standing(episodes), is_case)
    said = verdicts.of_episodes(caller.tenant, episodes) if given else {}
    under_way = Recording.objects.filter(tenant=caller.tenant, case=subject.pk, remaining__gt=0)
    return {
        "recordings": list(under_way) if is_case and given else [],
        "form": FeedbackForm(initial={"shown": " ".join(f"{pk}:{run or ''}" for pk, run in shown.items())}),
        "action": reverse("case-feedback" if is_case else "episode-feedback", args=[subject.pk]),
        "is_case": is_case,
        "preview": reverse("feedback-preview", args=[about]) if about else "",
        "conflict": verdicts.CONFLICT in said.values(),
        **(review.open_questions(caller.tenant, episodes) if given else {}),
        "given": given[:MOST_LISTED],
        "more": len(given) > MOST_LISTED,
    }


def _given(caller: Caller, rows: QuerySet[Feedback], is_case: bool) -> list[dict[str, Any]]:
    """The verdicts as they were given, on a case or on single episodes. Those that still count come first."""
    counts = Q(pk__in=verdicts.counting(caller.tenant).filter(pk__in=rows.values("pk")).values("pk"))
    grouped = rows.values("author", "verdict", "reason", "note", "known_at", "on_case").annotate(
        episodes=Count("pk"), first=Min("pk"), counting=Count("pk", filter=counts), of=Min("episode")
    )
    given: list[dict[str, Any]] = [dict(row) for row in grouped]
    given.sort(key=lambda row: (bool(row["counting"]), row["known_at"]), reverse=True)
    alone = [row for row in given[:MOST_LISTED] if is_case and not row["on_case"] and row["episodes"] == 1]
    titled = Episode.objects.filter(tenant=caller.tenant).select_related("rule")
    named = titled.in_bulk([row["of"] for row in alone])
    for row in alone:
        row["episode"] = named[row["of"]]
    return given[: MOST_LISTED + 1]


def report(request: HttpRequest, what: str, recorded: Recorded) -> None:
    verdict = recorded.rows[0].get_verdict_display().lower() if recorded.rows else "nothing"
    said = [f"{what}: recorded as {verdict}.", recorded.progress, recorded.notice]
    if recorded.unconfirmed and not recorded.earlier:
        said.append("Its repeats stay in the queue until a lead or a second analyst confirms.")
    if recorded.opened:
        said.append(f"Case {recorded.opened.pk} holds what still needs a look.")
    tell = messages.warning if recorded.notice or recorded.opened else messages.success
    tell(request, " ".join(filter(None, said)))


@page(Role.ANALYST)
@require_POST
def on_episode(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    recorded = _record(request, caller, caller.access(Episode, pk))
    if isinstance(recorded, HttpResponse):
        return recorded
    report(request, f"Episode {pk}", recorded)
    return redirect("episode", pk)


@page(Role.ANALYST)
@require_POST
def on_case(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    recorded = _record(request, caller, caller.access(Case, pk))
    if isinstance(recorded, HttpResponse):
        return recorded
    report(request, f"Case {pk}", recorded)
    if recorded.earlier:
        return redirect("case", pk)
    active = recorded.case and recorded.case.status in Case.ACTIVE
    if active and request.POST["verdict"] != Feedback.Verdict.UNSURE:
        if not recorded.spared:
            messages.warning(
                request, "It changed while you were reading, so it stays open. Look at it again."
            )
        return redirect("case", pk)
    return redirect("queue")


def _record(request: HttpRequest, caller: Caller, subject: Case | Episode) -> Recorded | HttpResponse:
    """Or the page that asks again, with what was typed."""
    form, is_case = FeedbackForm(request.POST), isinstance(subject, Case)
    about = subject.lead_id if isinstance(subject, Case) else subject.pk
    context: dict[str, Any] = {
        "feedback": {
            "form": form,
            "action": request.path,
            "preview": reverse("feedback-preview", args=[about]) if about else "",
        },
        "is_case": is_case,
        "subject": f"{'case' if is_case else 'episode'} {subject.pk}",
        "back": reverse("case" if is_case else "episode", args=[subject.pk]),
    }
    if form.is_valid():
        opinion, shown = form.cleaned_data["opinion"], form.cleaned_data["shown"]
        try:
            with feedback.locked(caller, subject):  # so that no verdict comes between the look and the write
                unheeded = verdicts.to_heed(caller, subject, opinion.verdict)
                newest = unheeded.aggregate(last=Max("pk"))["last"] or 0
                if newest <= (form.cleaned_data["heeded"] or 0):
                    if isinstance(subject, Case):
                        return feedback.judge_case(caller, subject, opinion, shown, at_once=recording.AT_ONCE)
                    return feedback.judge_episode(caller, subject, opinion, shown)
            context |= {"opinion": opinion, "newest": newest, "given": _given(caller, unheeded, is_case)}
            return render(request, "feedback/caution.html", context)
        except Refused as error:
            form.add_error(None, str(error))
    return render(request, "feedback/again.html", context)


@page(Role.ANALYST)
@require_POST
def retract(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    """Withdraws a row or, from a case's page, all that were written with it in that case."""
    row = caller.access(Feedback, pk)
    case = row.episode.case_id if "case" in request.POST else None
    together = Q(author=row.author, known_at=row.known_at, episode__case=case) if case else Q(pk=pk)
    try:
        if withdrawn := feedback.retract(caller, Feedback.objects.filter(together), recording.AT_ONCE):
            messages.success(request, f"The verdict on {count(withdrawn, 'episode')} was withdrawn.")
        else:
            messages.info(request, "That verdict had been withdrawn already.")
    except Refused as error:
        messages.error(request, str(error))
    return redirect("case", case) if case else redirect("episode", row.episode_id)


@page(Role.ANALYST)
def preview(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    """What a reason would make the organisation remember."""
    drafts = memory.drafts(caller.access(Episode, pk), request.GET.get("reason", ""))
    offers = [memory.foresee(caller, draft) for draft in drafts]
    # Two keystrokes must not vouch for what a known attack used.
    safe = not any(offer.attacks and offer.remembered.code.side == "benign" for offer in offers[:1])
    return render(request, "feedback/preview.html", {"offers": offers, "safe": safe})


urlpatterns = [
    path("cases/<int:pk>/feedback/", on_case, name="case-feedback"),
    path("episodes/<int:pk>/feedback/", on_episode, name="episode-feedback"),
    path("episodes/<int:pk>/feedback/preview/", preview, name="feedback-preview"),
    path("feedback/<int:pk>/retract/", retract, name="feedback-retract"),
]
