import pytest

from kb.runbooks.chunking import MAX_CHUNK, outline


def test_chunks_follow_headings_and_keep_them():
    parts = outline("# Worms\n\nIntro.\n\n## Contain\n\n### Hosts\n\nUnplug.\n\nRecover\n---\n\nRebuild.")
    assert parts.title == "Worms"
    assert [(piece.headings, piece.text) for piece in parts.pieces] == [
        (("Worms",), "# Worms\n\nIntro."),
        (("Worms", "Contain", "Hosts"), "## Contain\n\n### Hosts\n\nUnplug."),
        (("Worms", "Recover"), "Recover\n---\n\nRebuild."),
    ]


def test_a_comment_in_a_listing_is_no_heading():
    assert len(outline("# Logs\n\n```sh\n# read them\ncat log\n```\nDone.").pieces) == 1


def test_the_first_of_equal_sections_is_no_title():
    assert outline("# Goal\n\nx\n\n# Response\n\ny").title == ""


def test_front_matter_gives_title_and_keywords():
    parts = outline("---\ntitle: Worms | Wiki\ntags: [smb, conficker]\n---\nUnplug.")
    assert (parts.title, parts.keywords, parts.pieces[0].text) == ("Worms", ["smb", "conficker"], "Unplug.")


@pytest.mark.parametrize(
    ("head", "row", "tail"),
    [("", "w{} ", ""), ("", "- w{}\n", ""), ("```\n", "w{}\n", "```"), ("|a|\n|-|\n", "| w{} |\n", "")],
)
def test_a_long_section_is_split_and_loses_nothing(head, row, tail):
    pieces = outline("## Long\n\n" + head + "".join(map(row.format, range(900))) + tail).pieces
    words = [word for piece in pieces for word in piece.text.split() if word.startswith("w")]
    assert words == [f"w{n}" for n in range(900)]
    assert all(len(piece.text) < MAX_CHUNK + 20 and piece.headings == ("Long",) for piece in pieces)
    assert all(head in piece.text and piece.text.endswith(tail) for piece in pieces)
