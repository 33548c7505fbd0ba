from dataclasses import asdict
from types import SimpleNamespace

import orjson
import zstandard

from triage.fields.records import Alert
from triage.models import Block
from triage.store import blocks

ORIGINALS = ['{"a":"C:\\\\x"}', "", "two\nlines “é” 🙂\r\n", "\n", "plain"]
ALERTS = [
    Alert(n, "csv", float(n), f"Rule {n % 2}", original, -n, entities=[("user", "é")])
    for n, original in enumerate(ORIGINALS)
]


def placed(places):
    return [SimpleNamespace(block_id=block, position=position) for block, position in places]


def test_alerts_lie_with_those_of_their_rule_and_come_back_whole(tenant, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ALERTS", 3)
    places = blocks.write(tenant.pk, ALERTS)
    assert blocks.load(tenant, placed(places)) == ALERTS
    found = blocks.columns(tenant.pk, [places[0][0]], ["rule", "original"])
    assert list(found) == [(places[0][0], [("Rule 0", original) for original in ORIGINALS[::2]])]


def test_a_block_of_an_earlier_release_still_opens(tenant):
    content = {"fields": blocks.FIELDS, "rows": [list(asdict(alert).values()) for alert in ALERTS]}
    block = Block.objects.create(tenant=tenant, data=zstandard.compress(orjson.dumps(content)))
    assert blocks.whole(block) == ALERTS
    blocks.replace(tenant.pk, {(block.pk, 0): ALERTS[1]})
    assert blocks.load(tenant, placed([(block.pk, 0), (block.pk, 2)])) == ALERTS[1:3]
