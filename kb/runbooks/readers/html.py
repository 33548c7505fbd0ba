"""Web pages and wiki exports."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from kb.runbooks.readers.base import Content
from kb.runbooks.readers.text import decode

_NOT_CONTENT = "title, script, style, template, noscript, nav, svg, iframe, object, button, select, img"


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: Any) -> str:
        # A root prompt is no heading. Any other escape would break an indicator.
        return re.sub(r"(?m)^#(?=#* )", r"\\#", text)


def to_markdown(page: Tag) -> str:
    for tag in page.select(_NOT_CONTENT):
        tag.extract()
    for link in page.select("a:not([href^='http'])"):
        link.unwrap()
    converter = _Converter(heading_style="atx", bullets="-", table_infer_header=True)
    return converter.convert_soup(page)


def read(data: bytes) -> Content:
    page = BeautifulSoup(decode(data), "html.parser")
    title = page.title.get_text() if page.title and not page.h1 else ""
    return Content(to_markdown(page.main or page), title)
