"""A report to download, as JSON or as Markdown."""

from collections.abc import Callable
from typing import Any

import orjson
from django.http import HttpResponse


def download(name: str, ending: str, report: Any, as_markdown: Callable[[Any], str]) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.{ending}"'}
    if ending == "json":
        return HttpResponse(
            orjson.dumps(report, option=orjson.OPT_INDENT_2), "application/json", headers=headers
        )
    return HttpResponse(as_markdown(report), "text/markdown; charset=utf-8", headers=headers)
