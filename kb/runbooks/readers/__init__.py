"""One reader a format: bytes in, Markdown out."""

from collections.abc import Callable
from pathlib import PurePosixPath

from kb.runbooks.readers import text
from kb.runbooks.readers.base import Content, Unreadable

READERS: dict[str, Callable[[bytes], Content]] = {
    ".md": text.read,
    ".markdown": text.read,
    ".txt": text.read,
    ".text": text.read,
    ".rst": text.read,
}


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def read(name: str, data: bytes) -> Content:
    reader = READERS.get(suffix(name) or ".txt")
    if reader is None:
        raise Unreadable(f"{suffix(name)} files are not read; use one of {', '.join(READERS)}")
    return reader(data)
