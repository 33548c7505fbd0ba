import pytest
from bs4 import BeautifulSoup

from kb.markup import render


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
