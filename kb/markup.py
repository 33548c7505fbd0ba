"""The one way from untrusted Markdown to a page."""

import bleach
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml

_TAGS = "a blockquote br code em h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Fetching an image would tell its host who reads which runbook, and when.
_MARKDOWN.add_render_rule("image", lambda _, tokens, at, *rest: escapeHtml(f"[image: {tokens[at].content}]"))
# The library builds its tables on first use, and a second thread would find them half built.
_MARKDOWN.parse("<https://example.org>")


def _allowed(tag: str, name: str, value: str) -> bool:
    if (tag, name) == ("a", "href"):  # a relative link would point into this application
        return value.lower().startswith(("http://", "https://", "mailto:"))
    return (tag, name) == ("ol", "start")


def render(markdown: str) -> SafeString:
    """Raw HTML shows as text, so that a reader sees everything that a model would be given."""
    tokens = _MARKDOWN.parse(markdown)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # the page has its own h1
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return mark_safe(bleach.clean(html, tags=set(_TAGS.split()), attributes=_allowed, strip=True))
