"""Splits Markdown at its headings, and long sections between their blocks."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

MAX_CHUNK = 1200
MAX_HEADING = 200

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")
for _parser in (_PARSER, _INLINE):  # builds their tables now, which two threads must not do at once
    _parser.parse("<https://example.org>")
_OPENING_SECTION = re.compile(
    r"[\d. ]*(?:abstract|background|(?:table of )?contents|description|goals?|introduction|objectives?"
    r"|overview|purpose|scope|(?:executive )?summary):?",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.{0,8000}?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Piece:
    headings: tuple[str, ...]  # outermost first
    text: str


@dataclass
class Outline:
    title: str = ""  # empty if the document states none
    keywords: list[str] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)


def outline(markdown: str) -> Outline:
    stated, body = _front_matter(markdown)
    lines, tokens = body.split("\n"), _PARSER.parse(body)
    # A block runs to the start of the next, so that no line is lost. Each item of a list is a block.
    starts = {
        token.map[0]: at
        for at, token in enumerate(tokens)
        if token.map and (token.level == 0 or (token.level == 1 and token.type == "list_item_open"))
    }
    result = Outline(keywords=_keywords(stated))
    trail: list[tuple[int, str]] = []
    levels, first, text, has_body = [], "", "", False

    def finish() -> None:
        result.pieces.append(Piece(tuple(name for _, name in trail), text.strip("\n").rstrip()))

    bounds = [0, *list(starts)[1:], len(lines)]
    for at, start, end in zip(starts.values(), bounds, bounds[1:], strict=False):
        token, block = tokens[at], "\n".join(lines[start:end]) + "\n"
        is_heading = token.type == "heading_open" and len(block) < MAX_CHUNK // 2
        for part in _parts(block, token):
            if (has_body and (is_heading or len(text + part) > MAX_CHUNK)) or len(text) > MAX_CHUNK:
                finish()
                text, has_body = "", False
            text += part
            has_body = has_body or not (is_heading or token.type == "hr")
        if is_heading:
            level, name = int(token.tag[1]), _plain(tokens[at + 1].content)
            trail = [*(outer for outer in trail if outer[0] < level), (level, name)]
            first = first or name
            levels.append(level)
    if text.strip():
        finish()
    leads = bool(levels) and levels[0] == min(levels) and not _OPENING_SECTION.fullmatch(first)
    leads = leads and (levels[0] == 1 or levels.count(levels[0]) == 1)
    title = stated.get("title")
    result.title = _plain(title.split(" | ")[0]) if isinstance(title, str) else first if leads else ""
    return result


def _front_matter(markdown: str) -> tuple[dict[str, object], str]:
    if match := _FRONT_MATTER.match(markdown):
        try:
            stated = yaml.load(match[1], yaml.BaseLoader)  # builds only strings, lists and mappings
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
            stated = None
        if isinstance(stated, dict):
            return stated, markdown[match.end() :]
    return {}, markdown


def _keywords(stated: dict[str, object]) -> list[str]:
    found: list[object] = []
    for key in ("tags", "techniques"):
        value = stated.get(key, [])
        found += value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return [word[:MAX_HEADING] for word in found if isinstance(word, str)][:100]


def _plain(inline: str) -> str:
    parts = _INLINE.parseInline(inline[: 4 * MAX_HEADING])[0].children or []
    words = "".join(
        part.content if part.type in ("text", "code_inline") else " " * part.type.endswith("break")
        for part in parts
    )
    return " ".join(words.split())[:MAX_HEADING]


def _parts(block: str, token: Token) -> Iterator[str]:
    """Cuts an overlong block between lines. A part of a listing or a table still renders as one."""
    if len(block) <= MAX_CHUNK:
        yield block
        return
    lines, head, tail = block.strip("\n").split("\n"), "", ""
    if token.type == "fence" and len(lines[0]) < MAX_CHUNK // 8:
        head, tail = lines.pop(0) + "\n", token.markup + "\n"
        lines = lines[:-1] if lines[-1].strip() == token.markup else lines
    elif token.type == "table_open" and len(lines[0] + lines[1]) < MAX_CHUNK // 3:
        head, lines = f"{lines[0]}\n{lines[1]}\n", lines[2:]
    room, part = MAX_CHUNK - len(head + tail) - 2, ""
    for line in lines:
        for row in [line] if len(line) <= room else textwrap.wrap(line, room, break_on_hyphens=False):
            if part and len(part + row) > room:
                yield head + part + tail
                part = ""
            part += row + "\n"
    yield head + part + tail + "\n"
