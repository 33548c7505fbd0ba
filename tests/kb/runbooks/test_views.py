import pytest
from bs4 import BeautifulSoup
from django.urls import reverse

TEXT = "# Worms\n\nThey spread.\n\n## Contain\n\nUnplug.\n"


def test_a_citation_opens_the_very_chunk_after_an_edit(add, client_as):
    cited = add("a.md", TEXT).chunks.get(number=2)
    add("a.md", TEXT.replace("Unplug", "Quarantine"))
    page = BeautifulSoup(client_as("analyst").get(reverse("kb-chunk", args=[cited.pk])).text, "html.parser")
    (marked,) = page.select(".chunk.cited")
    assert "Unplug." in marked.text
    assert "They spread." in page.text
    assert "This is an old version" in page.text


def test_an_outsider_sees_nothing(add, client_as, other_tenant):
    version = add("a.md", TEXT)
    outsider = client_as("admin", other_tenant)
    for name, pk in [("kb-chunk", version.chunks.first().pk), ("kb-document", version.document_id)]:
        assert outsider.get(reverse(name, args=[pk])).status_code == 404
    for name in ("kb-documents", "kb-search"):
        assert "a.md" not in outsider.get(reverse(name), {"q": "worm"}).text
        assert "a.md" in client_as("analyst").get(reverse(name), {"q": "worm"}).text


@pytest.mark.parametrize(("kind", "marked"), [("runbook", True), ("wiki", False)])
def test_search_says_what_triage_would_get(add, client_as, kind, marked):
    add("a.md", TEXT, kind)
    page = client_as("analyst").get(reverse("kb-search"), {"q": "worm"}).text
    assert "Unplug." in page
    assert ("Triage gets this as KB2" in page) == marked
