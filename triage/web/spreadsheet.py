"""Lists as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from django.http import HttpResponse

from triage.templatetags.figures import local

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # and their full-width forms


def inert(cell: object) -> object:
    """A leading apostrophe makes a spreadsheet take the cell as text."""
    if not isinstance(cell, str):
        return cell
    # Where the list separator is a semicolon, a spreadsheet starts a new cell there, quotes or not.
    for separator in ";\t\r\n":
        parts = cell.split(separator)
        cell = separator.join(
            f"'{p}" if p.lstrip().lstrip('"').startswith(FORMULA_STARTS) else p for p in parts
        )
    return cell


def stamp(instant: float) -> str:
    return local(instant).isoformat("T", "seconds")


def download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> HttpResponse:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows([inert(cell) for cell in row] for row in rows)
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    # Excel reads UTF-8 only after a byte-order mark.
    return HttpResponse(text.getvalue().encode("utf-8-sig"), "text/csv; charset=utf-8", headers=headers)
