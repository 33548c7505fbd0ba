import csv
import gzip
import json
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from triage.engine.tables import Tables


def estate(folder, name):
    """Two days of an hourly job, then a scan. Returns the file."""
    rows = [(3600 * hour, "Job ran", "benign", "") for hour in range(48)]
    rows += [(3600 * 49 + n // 10, "Bad request", "attack", "scan") for n in range(400)]
    path = folder / f"{name}.csv"
    path.write_text("time,rule,host\n" + "".join(f"{1_700_000_000 + t},{rule},a\n" for t, rule, _, _ in rows))
    with gzip.open(folder / f"{name}.labels.csv.gz", "wt", newline="") as labels:
        writer = csv.writer(labels)
        writer.writerow(["record", "time", "label", "step", "burst"])
        writer.writerows(
            [n, 1_700_000_000 + t, label, step, min(n, 49)] for n, (t, _, label, step) in enumerate(rows, 1)
        )
    return str(path)


@pytest.mark.parametrize("every", [0, 10])
def test_each_estate_is_scored_with_the_others_tables(db, tmp_path, capsys, every):
    one, other = estate(tmp_path, "one"), estate(tmp_path, "other")
    call_command("tables", other, out=tmp_path / "tables.json")
    counted = Tables.from_json((tmp_path / "tables.json").read_text())
    assert counted.hash in capsys.readouterr().out
    call_command("bench", "verdicts", one, "--count-from", one, other, "--every", str(every), "--json")
    (figures,) = json.loads(capsys.readouterr().out)["sets"].values()
    assert figures["tables"] == counted.hash
    assert (figures["burst_recall"], figures["noise_kept"], figures["settled"]["noise_kept"]) == (
        1,
        round(1 / 48, 4),
        0,
    )
    assert ("seconds_to_escalation" in figures) == bool(every)


def test_an_estate_is_never_scored_with_its_own_counts(db, tmp_path):
    with pytest.raises(CommandError, match="no file of another estate"):
        call_command("bench", "verdicts", estate(tmp_path, "one"), estate(tmp_path, "part") + "@one")


def test_the_shipped_tables_keep_every_step_of_an_estate_that_they_were_not_counted_on(installation, shared):
    data, out = shared / "data" / "ait-wazuh", installation.folder / "out.jsonl"
    installation.run("triage", data / "russellmitchell.jsonl.gz", "--out", out)
    score = [sys.executable, shared / "tools" / "score.py", out, data / "russellmitchell.labels.csv.gz"]
    figures = json.loads(subprocess.check_output(score))
    assert figures["missed_steps"] == []
    assert (
        figures["f1"] >= 0.95
        and figures["settled"]["f1"] >= 0.98
        and figures["settled"]["cases_per_day"] <= 3
    )
    installation.run("audit")
