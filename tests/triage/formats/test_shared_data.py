import csv
import gzip

import pytest

from triage.formats import Alert, read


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


@pytest.mark.parametrize(
    ("name", "format", "count"),
    [
        ("exports/defender-graph-alert.json", "defender", 1),
        ("exports/defender-graph-list.json", "defender", 1),
        ("exports/elastic-alert.json", "elastic", 1),
        ("exports/falco.jsonl", "falco", 16),
        ("exports/guardduty-findings.json", "guardduty", 1),
        ("exports/ocsf-findings.json", "ocsf", 5),
        ("exports/securityhub-findings.json", "securityhub", 4),
        ("exports/splunk-notable.json", "splunk", 1),
        ("exports/splunk-results.json", "splunk", 4),
        ("exports/splunk-webhook.json", "splunk", 1),
        ("exports/suricata-array.json", "suricata", 136),
        ("exports/suricata-eve.json", "suricata", 745),
        ("exports/wazuh-alerts.json", "wazuh", 497),
        ("sentinel/security-alerts.csv", "sentinel", 189),
    ],
)
def test_real_exports(shared, name, format, count):
    with (shared / "data" / name).open("rb") as stream:
        assert [isinstance(alert, Alert) and alert.format for alert in read(stream)] == [format] * count
