"""The Celery app. The database records what is due; a message only wakes a worker."""

import logging
import os

from celery import Celery, signals
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aisoc.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks would import every page

app = Celery("aisoc", broker=settings.REDIS_URL)
app.conf.update(
    task_default_queue="triage",
    task_ignore_result=True,
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    task_publish_retry=False,  # the next sweep makes up for a lost message
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,  # a debate needs no broker to finish
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    broker_transport_options={
        "visibility_timeout": 6 * 3600,
        "socket_connect_timeout": 2,
        "socket_timeout": 10,
        "socket_keepalive": True,
    },
    beat_scheduler="celery.beat:Scheduler",  # keeps no file: jobs' times are in the database
    beat_schedule={
        "sweep": {
            "task": "triage.sweep",
            "schedule": settings.AISOC_SWEEP_SECONDS,
            "options": {"expires": 60},
        }
    },
)
# Otherwise each task connects to the database anew, which costs more than most tasks do.
app.conf["CELERY_DB_REUSE_MAX"] = 10_000
app.autodiscover_tasks(["triage"])


@signals.setup_logging.connect
def keep_the_projects_logging(**_: object) -> None:
    """Celery replaces the root logger's handlers unless something listens to this signal."""
    logging.captureWarnings(True)
