"""Markdown and plain text."""

import codecs

from kb.runbooks.readers.base import Content, Unreadable


def decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    if data[:4096].count(0) > 1 + len(data[:4096]) // 100:
        raise Unreadable("it is not text; save it as UTF-8")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")  # as older Windows editors save


def read(data: bytes) -> Content:
    return Content(decode(data))
