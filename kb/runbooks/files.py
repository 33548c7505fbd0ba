"""Turns paths and uploads into the files to read."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from kb.runbooks.readers import READERS, suffix

_NOT_GUIDANCE = {"license", "licence", "copying", "notice"}


@dataclass(frozen=True)
class File:
    path: str
    data: bytes = b""
    problem: str = ""  # why it could not be opened
    skipped: str = ""  # why it was passed over, in a folder that holds other things too


def from_paths(paths: Iterable[str | Path]) -> Iterator[File]:
    for given in paths:
        if str(given) == "-":
            yield from from_stream("", sys.stdin.buffer)
        elif (path := Path(given).resolve()).is_dir():
            yield from _folder(path)
        else:
            yield from _file(path)


def from_stream(path: str, stream: IO[bytes]) -> Iterator[File]:
    limit = settings.AISOC_KB_MAX_FILE_MB << 20
    data = stream.read(limit + 1)
    if data.startswith(b"\x1f\x8b") and len(data) <= limit:
        try:
            path, data = path.removesuffix(".gz"), gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            yield File(path, problem=f"the gzip file is damaged ({error})")
            return
    if len(data) > limit:
        yield File(path, problem=f"it is over the limit of {limit >> 20} MB (AISOC_KB_MAX_FILE_MB)")
    else:
        yield File(path, data)


def from_uploads(uploads: Iterable[UploadedFile]) -> Iterator[File]:
    for upload in uploads:
        yield from from_stream(upload.name or "", upload)


def reason_to_skip(path: str) -> str:
    """For a file that was not named itself, but came with its folder."""
    name = PurePosixPath(path.removesuffix(".gz"))
    if any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in name.parts):
        return "a hidden file"
    if name.stem.lower() in _NOT_GUIDANCE:
        return "a licence"
    return "" if suffix(name.name) in READERS else "not a document"


def _folder(root: Path) -> Iterator[File]:
    errors: list[OSError] = []
    for folder, inner, names in os.walk(root, onerror=errors.append):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names)):
            if reason := reason_to_skip(path.name) or ("" if path.is_file() else "not a regular file"):
                yield File(str(path), skipped=reason)
            else:
                yield from _file(path)
    for error in errors:
        yield File(error.filename, problem=error.strerror or str(error))


def _file(path: Path) -> Iterator[File]:
    try:
        with path.open("rb") as stream:
            yield from from_stream(str(path), stream)
    except OSError as error:
        yield File(str(path), problem=error.strerror or str(error))
