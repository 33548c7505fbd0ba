import csv
import gzip

import pytest

from triage.formats import read


@pytest.mark.parametrize(
    "name", ["windows/socbed.jsonl", "windows/wazuh-lab.jsonl", "ait-harder/early-attack.csv"]
)
def test_positions_and_times_agree_with_the_publishers(shared, name):
    path = shared / "data" / f"{name}.gz"
    with (
        path.open("rb") as stream,
        gzip.open(path.with_suffix("").with_suffix(".labels.csv.gz"), "rt") as labels,
    ):
        for alert, label in zip(read(stream), csv.DictReader(labels), strict=True):
            assert alert.record == int(label["record"])
            assert abs(alert.time - float(label["time"])) <= 1
