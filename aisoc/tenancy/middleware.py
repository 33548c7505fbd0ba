"""What holds for every request: limits that need no view, and the headers of every answer."""

from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import render

Handler = Callable[[HttpRequest], HttpResponseBase]

# Alert text is hostile. Should any ever escape as markup, it can neither run nor call out.
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; frame-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
SIGN_IN_BYTES = 64 << 10
FORM_OVERHEAD = 1 << 20  # so that a file of the largest size fits with its form around it


def protect(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = _refused(request) or get_response(request)
        if _is_api(request) and response.status_code >= 400 and "html" in response.get("Content-Type", ""):
            response = refusal(request, response.status_code, f"{response.reason_phrase}.")
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def refusal(request: HttpRequest, status: int, why: str, wait: int = 0) -> HttpResponse:
    if _is_api(request):
        response: HttpResponse = JsonResponse({"detail": why}, status=status)
    else:
        context = {"heading": HTTPStatus(status).phrase.capitalize(), "why": why}
        response = render(request, "accounts/refused.html", context, status=status)
    if wait:
        response["Retry-After"] = wait
    return response


def _is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def _refused(request: HttpRequest) -> HttpResponse | None:
    try:
        request.get_host()
    except DisallowedHost:
        return refusal(
            request, 400, "This server does not answer to that name. Add it to AISOC_ALLOWED_HOSTS."
        )
    # PostgreSQL cannot even compare a NUL, so no view should have to think of one.
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        return refusal(request, 400, "The address holds a NUL character.")
    length = str(request.META.get("CONTENT_LENGTH") or 0)
    if not (length.isascii() and length.isdigit() and len(length) < 20):
        return refusal(request, 400, "Content-Length is not a number.")
    size, form = int(length), request.content_type == "multipart/form-data"
    if size > (settings.AISOC_MAX_POST_MB << 20) + FORM_OVERHEAD * form:
        why = f"The body is over {settings.AISOC_MAX_POST_MB} MB (AISOC_MAX_POST_MB). Send it in parts."
        return refusal(request, 413, why)
    if request.path.startswith("/sign-") and size > SIGN_IN_BYTES:
        return refusal(request, 413, f"This form takes at most {SIGN_IN_BYTES >> 10} KB.")
    if not form and not _is_api(request) and size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return refusal(request, 413, f"The form is over {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MB.")
    return None
