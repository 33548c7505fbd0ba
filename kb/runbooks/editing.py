"""Pages on which an admin changes the library."""

from collections import Counter
from itertools import chain
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from aisoc.tenancy.access import Caller, page
from aisoc.tenancy.models import Role
from aisoc.tenancy.paging import paged
from kb import markup
from kb.containment import instruction_in
from kb.models.runbooks import Document, Kind, Version
from kb.runbooks import files, library, retrieval
from kb.runbooks.chunking import outline
from kb.runbooks.readers import READERS
from kb.runbooks.readers.base import Content, Unreadable

KINDS_HELP = "Runbooks, playbooks and SOPs reach triage. Policies and wiki pages are only searchable."


class UploadForm(forms.Form):
    kind = forms.ChoiceField(
        choices=[("", "Runbook, unless the document already has a kind"), *Kind.choices],
        required=False,
        help_text=KINDS_HELP,
    )
    # Django drops the folders from an upload's name, so the page's script sends them here.
    paths = forms.JSONField(required=False, widget=forms.HiddenInput)


class DocumentForm(forms.Form):
    title = forms.CharField(max_length=200, required=False, help_text="If empty, the text's first heading.")
    kind = forms.ChoiceField(choices=Kind.choices, help_text=KINDS_HELP)
    text = forms.CharField(
        widget=forms.Textarea({"rows": 22, "class": "mono"}),
        strip=False,
        help_text="Markdown. Name the attack in the title, and give each section a heading.",
    )
    based_on = forms.IntegerField(required=False, widget=forms.HiddenInput)


@page(Role.ADMIN)
def upload(request: HttpRequest, caller: Caller) -> HttpResponse:
    form, outcomes = UploadForm(request.POST if request.method == "POST" else None), []
    if form.is_valid():
        found = chain(
            files.from_uploads(request.FILES.getlist("files")),
            files.from_folder_upload(request.FILES.getlist("folder"), form.cleaned_data["paths"]),
        )
        outcomes = list(library.ingest(caller, found, form.cleaned_data["kind"]))
        if not outcomes:
            form.add_error(None, "Choose some files or a folder first.")
    context = {
        "form": form,
        "accept": ",".join([*READERS, ".zip", ".gz"]),
        "file_limit": settings.AISOC_KB_MAX_FILE_MB,
        "unpacked_limit": settings.AISOC_KB_MAX_UNPACKED_MB,
        "outcomes": sorted(outcomes, key=lambda o: (o.status != "rejected", o.status == "skipped")),
        "counts": list(Counter(outcome.status for outcome in outcomes).items()),
    }
    return render(request, "kb/upload.html", context)


@page(Role.ADMIN)
def edit(request: HttpRequest, caller: Caller, pk: int | None = None) -> HttpResponse:
    latest = None if pk is None else caller.access(Document, pk).versions.latest("number")
    form = DocumentForm(request.POST if request.method == "POST" else None, initial=_initial(latest))
    if form.is_valid():
        given = form.cleaned_data
        if latest and given["based_on"] != latest.number:
            form.data = {**request.POST.dict(), "based_on": latest.number}
            form.add_error(
                None,
                f"{latest.author} saved version {latest.number} while you were editing. "
                "Save again to replace it; it stays in the history.",
            )
        else:
            document = latest.document if latest else Document(tenant=caller.tenant)
            content = Content(given["text"])
            try:
                outcome = library.save(
                    caller, document.path, content, given["kind"], title=given["title"], document=document
                )
            except Unreadable as error:
                form.add_error("text", f"Not saved: {error}.")
            else:
                return _saved(request, outcome)
    return render(
        request, "kb/edit.html", {"form": form, "version": latest, **_preview(form["text"].value())}
    )


@page(Role.ADMIN)
@require_POST
def preview(request: HttpRequest, caller: Caller) -> HttpResponse:
    return render(request, "kb/preview.html", _preview(request.POST.get("text")))


@page(Role.ADMIN)
@require_POST
def remove(request: HttpRequest, caller: Caller, pk: int) -> HttpResponse:
    library.remove(caller, caller.access(Document, pk))
    messages.success(request, "Removed from search and triage. Verdicts that cite it still open it.")
    return redirect("kb-document", pk)


@page(Role.ADMIN)
@require_POST
def restore(request: HttpRequest, caller: Caller, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(caller.access(Document, pk).versions, number=number)
    return _saved(request, library.restore(caller, version))


@page(Role.ADMIN)
@require_POST
def starters(request: HttpRequest, caller: Caller) -> HttpResponse:
    added = len(library.add_starters(caller))
    messages.success(
        request, f"Starter runbooks added: {added}. Edit them to name your own tools and people."
    )
    return redirect("kb-documents")


@page(Role.ADMIN)
def refused(request: HttpRequest, caller: Caller) -> HttpResponse:
    found = retrieval.refused(caller.tenant)
    return render(request, "kb/refused.html", {"page": paged(request, found), "refused": len(found)})


def _initial(version: Version | None) -> dict[str, Any]:
    if version is None:
        return {}
    title = "" if version.title == outline(version.text).title else version.title
    return {"title": title, "kind": version.kind, "text": version.text, "based_on": version.number}


def _preview(text: str | None) -> dict[str, Any]:
    pieces = outline(library.clean((text or "")[: library.MAX_TEXT])).pieces
    return {
        "pieces": [(markup.render(p.text), instruction_in(p.text, guidance=True)) for p in pieces],
    }


def _saved(request: HttpRequest, outcome: library.Outcome) -> HttpResponse:
    assert outcome.version
    unchanged = outcome.status == "unchanged"
    messages.success(
        request, "Nothing changed." if unchanged else f"Saved as version {outcome.version.number}."
    )
    if outcome.refused:
        messages.warning(request, "Triage will refuse part of this document. It is marked below.")
    return redirect("kb-document", outcome.version.document_id)
