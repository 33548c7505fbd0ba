"""A made-up estate: four days of routine alerts and one intrusion, as its sensors would write them."""

from datetime import UTC, datetime, timedelta
from random import Random

import orjson

from triage.sample import intrusion, routine
from triage.sample.sensors import Sensors

DAYS = 4


def generate(end: datetime | None = None, seed: int = 1) -> bytes:
    """JSON lines in time order, up to the last full hour before `end`. The same hour gives the same bytes."""
    end = (end or datetime.now(UTC)).astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    sensors = Sensors(Random(seed))
    for day in range(DAYS):
        routine.day(sensors, end - timedelta(days=DAYS - day))
    routine.oddities(sensors, end)
    intrusion.play(sensors, end - timedelta(hours=3))
    records = sorted(sensors.records, key=lambda timed: timed[0])
    return b"".join(orjson.dumps(record) + b"\n" for time, record in records if time < end)
