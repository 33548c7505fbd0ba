"""PDFs with a text layer. A PDF has no headings, only larger type, so they are inferred from that."""

import io
import logging
import math
import re
import time
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Any

from pypdf import PageObject, PdfReader

from kb.runbooks.readers.base import Content, Unreadable

MAX_PAGES = 500
MAX_SECONDS = 60  # of processor time; a small file can hold endless drawing
FEWEST_LETTERS = 20  # a scanner's stamp or a page number is not a text layer

_BULLET = re.compile("^(?:[\u2022\u2013\u2217\u25aa\u25cf\u25e6\ue000-\uf8ff]\\s*|[o*-] )")
_ITEM = re.compile(r"(?:-|\d{1,2}[.)]) ")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5}\s*\d+$")

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every flaw that it works around


@dataclass
class _Line:
    text: str = ""
    size: float = math.inf  # of its smallest type
    bold: bool = True


def read(data: bytes) -> Content:
    reader = PdfReader(io.BytesIO(data))
    # Many PDFs are encrypted only to forbid printing, and open without a password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise Unreadable("it is encrypted; save a copy without the password")
    if len(reader.pages) > MAX_PAGES:
        raise Unreadable(f"it has over {MAX_PAGES} pages; split it into several documents")
    deadline = time.thread_time() + MAX_SECONDS
    pages = [_lines(page, deadline) for page in reader.pages]
    bare = [sum(len(line.text) for line in page) < FEWEST_LETTERS for page in pages]
    if all(bare):
        raise Unreadable("it has no text layer, like a scanned PDF; run OCR on it first")
    pages = _without_margins(pages)
    for number, page in enumerate(pages):
        if bare[number] and reader.pages[number].images:
            page.append(_Line(f"(Page {number + 1} is an image and was not read.)", 0, False))
    markdown = _markdown([line for page in pages for line in page])
    # The title in a file's properties is often that of the template it was made from.
    largest = max((line.size for line in pages[0]), default=0)
    cover = [line.text for line in pages[0] if line.size == largest]
    return Content(markdown, " ".join(cover) if len(cover) < min(5, len(pages[0])) else "")


def _lines(page: PageObject, deadline: float) -> list[_Line]:
    lines = [_Line()]

    def visit(text: str, user: list[float], matrix: list[float], font: Any, size: float) -> None:
        size = round(size * math.hypot(*matrix[2:4]) * math.hypot(*user[2:4]), 1)
        for place, run in enumerate(text.split("\n")):
            if place:
                lines.append(_Line())
            lines[-1].text += run
            if run.strip():
                lines[-1].size = min(lines[-1].size, size)
                lines[-1].bold &= "bold" in str((font or {}).get("/BaseFont")).lower()

    def watch(*operation: Any) -> None:
        if time.thread_time() > deadline:
            raise Unreadable(f"it took over {MAX_SECONDS} seconds to read; split it into several documents")

    page.extract_text(visitor_text=visit, visitor_operand_before=watch)
    for line in lines:
        line.text = " ".join(unicodedata.normalize("NFKC", line.text).split())  # undoes ligatures
    return [line for line in lines if line.text and not _CONTENTS_ENTRY.search(line.text)]


def _without_margins(pages: list[list[_Line]]) -> list[list[_Line]]:
    """Drops page numbers, and the headers and footers that most pages repeat."""

    def key(line: _Line) -> tuple[str, float]:
        return re.sub(r"(?i)^(?:page )?\d+(?: ?(?:of|/) ?\d+)?$", "0", line.text), line.size

    seen = Counter(mark for page in pages for mark in {key(line) for line in page[:4] + page[-4:]})
    repeated = {mark for mark, times in seen.items() if times > max(2, len(pages) / 2)}
    kept = [[line for line in page if key(line) not in repeated] for page in pages]
    return kept if any(kept) else pages


def _markdown(lines: list[_Line]) -> str:
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += len(line.text)
    body = sizes.most_common(1)[0][0]
    larger = sorted((size for size in sizes if size > body * 1.15), reverse=True)
    width = max(len(line.text) for line in lines if line.size == body)
    blocks: list[str] = []
    previous, previous_marks = _Line(), ""
    for line in lines:
        text, marks = _BULLET.sub("- ", line.text), ""
        # After a short line or a full stop, a line is not the rest of a sentence.
        fresh = previous_marks or previous.text.endswith((".", ":", "?")) or len(previous.text) < width / 2
        if line.size in larger and len(text) < 120 and (previous_marks or not text[0].islower()):
            marks = "#" * min(larger.index(line.size) + 1, 5) + " "
        elif line.bold and fresh and len(text) < 60 and re.fullmatch(r"[^\W\d].*[^\d.,:]", text):
            marks = "" if text[0].islower() or (previous.bold and not previous_marks) else "###### "
        if marks and marks == previous_marks and line.size == previous.size:
            blocks[-1] += " " + text
        elif marks or previous_marks or not blocks or _ITEM.match(text) or (fresh and not text[0].islower()):
            blocks.append(marks + re.sub(r"^(?=#|```|~~~)", r"\\", text))
        elif re.search(r"[a-z]-$", previous.text) and text[0].islower():
            blocks[-1] = blocks[-1][:-1] + text
        else:
            blocks[-1] += ("" if re.search(r"\w-$", previous.text) else " ") + text
        previous, previous_marks = line, marks
    return "\n\n".join(blocks)
