import gzip
import json

import pytest
from django.core.management import CommandError, call_command

from kb.runbooks.library import add_starters

ROWS = """time,rule,host,command_line
2026-03-10T08:00:00Z,Job ran,files-01,backup
2026-03-10T10:00:00Z,Job ran,files-01,backup
2026-03-10T10:00:00Z,Job ran,files-01,backup
whenever,Job ran,files-01,backup
2026-03-10T23:00:00Z,Web shell \x1b[2J,web-01,curl http://web-01/a.php?cmd=id
"""


def test_a_file_goes_from_triage_to_show_and_audit(operator, tmp_path, capsys):
    add_starters(operator)
    alerts, out = tmp_path / "alerts.csv.gz", tmp_path / "out.jsonl"
    alerts.write_bytes(gzip.compress(ROWS.encode()))
    for stored in (4, 0):
        with pytest.raises(CommandError, match="1 record could not be read") as failure:
            call_command("triage", str(alerts), out=str(out))
        printed = capsys.readouterr()
        assert failure.value.returncode == 1
        assert f"{stored} alerts stored" in printed.out and "\x1b" not in printed.out
        assert "record 4:" in printed.err and "whenever" in printed.err
        lines = [json.loads(line) for line in out.read_text().splitlines()]
        assert [(line["record"], line["disposition"], bool(line["case"])) for line in lines] == [
            (1, "review", True),
            (2, "dismiss", False),
            (3, "dismiss", False),
            (5, "escalate", True),
        ]

    call_command("show", lines[-1]["episode"], json=True)
    shown = json.loads(capsys.readouterr().out)
    thesis = next(entry for entry in shown["ledger"] if entry["kind"] == "thesis")
    assert (shown["disposition"], shown["model"], shown["tokens"]) == ("escalate", None, 0)
    assert "KB1" in thesis["cites"] and "web shell" in shown["citations"][0]["title"].lower()
    call_command("audit")
    assert "3 investigations checked" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments",
    [
        ("triage", "missing.json"),
        ("triage", "--out", "/no/such/folder/x"),
        ("show", "7"),
        ("audit", "--tenant", "a b"),
    ],
)
def test_a_wrong_call_is_status_2(db, arguments):
    with pytest.raises(CommandError) as failure:
        call_command(*arguments)
    assert failure.value.returncode == 2
