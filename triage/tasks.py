"""What a Celery worker runs. Either task may be lost or delivered twice without harm."""

from aisoc.celery import app
from triage.services import work


@app.task(name="triage.step")
def step(queue: str) -> None:
    work.renew_connection()
    if work.step(queue):
        work.wake(queue)


@app.task(name="triage.sweep")
def sweep() -> None:
    for queue in work.QUEUES:
        work.wake(queue)
