from itertools import count

from kb.runbooks import library
from kb.runbooks.files import File
from tests.helpers.verdicts import judged, minor
from triage.investigation.context import runbooks
from triage.store import ledgers


def test_answers_are_remembered_only_until_the_library_changes(operator, tenant, other_tenant, monkeypatch):
    hours, asked = count(), []
    real = runbooks.for_triage
    monkeypatch.setattr(runbooks, "for_triage", lambda *question: asked.append(1) or real(*question))

    def cited(whose=tenant):
        episode = judged(whose, minor("Ransomware note found", "a", next(hours)))
        return [chunk["title"] for chunk in ledgers.load(episode.investigation).citations()]

    def write(title):
        text = f"# {title}\n\nIsolate the host that shows the ransomware note."
        (outcome,) = library.ingest(operator, [File("ransomware.md", text.encode())], None)
        return outcome.version

    assert cited() == []
    write("Ransomware")
    assert cited() == cited() == ["Ransomware"]
    assert len(asked) == 1
    assert cited(other_tenant) == []
    version = write("Ransomware response")
    assert cited() == ["Ransomware response"]
    library.remove(operator, version.document)
    assert cited() == []
