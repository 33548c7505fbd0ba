from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest


def paged(request: HttpRequest, rows: Any, size: int = 50) -> Page:
    """The page of ordered rows that `?page=` asks for, for `ui/pager.html`."""
    return Paginator(rows, size).get_page(request.GET.get("page"))
