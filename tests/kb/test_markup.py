import runpy

import pytest
from bs4 import BeautifulSoup
from markdown_it.ruler import Ruler
from mdurl import _decode, _encode

from kb import markup
from kb.markup import render
from kb.runbooks import chunking


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "![<b>](https://example.org/pixel.png)",
        "[a](javascript:alert(1)) [b](/sign-out) [c](//example.org) [d](data:image/png;base64,AA)",
    ],
)
def test_nothing_runs_loads_or_links_inward(markdown):
    tags = BeautifulSoup(render(markdown), "html.parser").find_all(True)
    assert {tag.name for tag in tags} <= {"p", "a"}
    assert not any(tag.attrs for tag in tags)


def test_structure_survives():
    html = render("# A\n\n3. [b](https://example.org) `<c>`")
    assert html.split("\n")[:3] == [
        "<h2>A</h2>",
        '<ol start="3">',
        '<li><a href="https://example.org">b</a> <code>&lt;c&gt;</code></li>',
    ]


@pytest.mark.parametrize(("module", "use"), [(markup, "render"), (chunking, "outline")])
def test_a_shared_parser_has_no_table_left_to_build_when_threads_meet_in_it(monkeypatch, module, use):
    tables = _encode.encode_cache, _decode.decode_cache
    for table in tables:
        table.clear()
    fresh = runpy.run_path(module.__file__)
    built = [len(table) for table in tables]
    monkeypatch.delattr(Ruler, "__compile__")
    fresh[use]("# *A* <https://example.org/%C3%A9>\n\n> - [b](https://example.org/a%20b)\n\n|c|\n|-|")
    assert [len(table) for table in tables] == built
