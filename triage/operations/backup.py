"""Backs up every tenant while the product runs, and restores into either kind of database."""

import hashlib
import os
import zlib
from datetime import datetime
from typing import IO, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils import timezone
from pydantic import BaseModel

from aisoc import version
from aisoc.archive import load_table, snapshot, stored_models, write_table
from aisoc.database import ensure_migrated
from aisoc.errors import AisocError
from aisoc.locks import lock
from aisoc.planner import set_statistics

# Whoever holds a session's key is signed in, and a submission matters for a minute.
LEFT_OUT = {"sessions.Session", "tenancy.Submission"}
# Merely starting the product fills these, so a database with nothing else counts as empty.
INCIDENTAL = {"contenttypes.ContentType", "auth.Permission", "tenancy.Tenant", "triage.Job", *LEFT_OUT}


class NotRestored(AisocError):
    """Its text says why. The database's contents are as they were."""


class Manifest(BaseModel):
    format: Literal[1] = 1
    version: str
    made_at: datetime
    migrations: list[tuple[str, str]]
    rows: dict[str, int]
    secret_fingerprint: str
    secret: str | None = None


def back_up(stream: IO[bytes], with_secret: bool = False) -> Manifest:
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=3) as archive, snapshot():
        manifest = Manifest(
            version=version(),
            made_at=timezone.now(),
            migrations=sorted(MigrationRecorder(connection).applied_migrations()),
            rows={
                model._meta.label: write_table(archive, model)
                for model in stored_models(apps)
                if model._meta.label not in LEFT_OUT
            },
            secret_fingerprint=_fingerprint(settings.SECRET_KEY),
            secret=settings.SECRET_KEY if with_secret else None,
        )
        # Last, so that a backup that failed half-way is never taken for a whole one.
        archive.writestr("manifest.json", manifest.model_dump_json(indent=1))
    return manifest


def restore(stream: IO[bytes], replace: bool = False) -> Manifest:
    """Loads the rows into the schema that they were written in, then upgrades it."""
    try:
        archive = ZipFile(stream)
        manifest = Manifest.model_validate_json(archive.read("manifest.json"))
    except (BadZipFile, KeyError, ValueError, zlib.error) as error:
        raise NotRestored("it is not a whole backup that this version of aisoc can read") from error
    with archive, lock("migrate"):
        models = _build_schema(manifest)
        with transaction.atomic():
            kept = [model for model in models if model._meta.label not in INCIDENTAL]
            if not replace and any(model._default_manager.exists() for model in kept):
                raise NotRestored("this database holds data. Restore into a new one, or pass --replace")
            _replace_rows(archive, manifest, models)
            _doubt_actions(models)
    ensure_migrated()
    set_statistics()  # building the schema sent no signal that would set them
    return manifest


def _build_schema(manifest: Manifest) -> list[type[Model]]:
    executor = MigrationExecutor(connection)
    known, wanted = executor.loader.graph.nodes, manifest.migrations
    if not set(wanted) <= set(known):
        raise NotRestored(f"it is from a newer aisoc ({manifest.version}). Upgrade this one first")
    if not set(executor.loader.applied_migrations) <= set(wanted):
        raise NotRestored(
            f"it is from an older aisoc ({manifest.version}), so it needs a database that was never used"
        )
    # Only each app's last migration: naming an earlier one would mean going back to it.
    family = executor.loader.graph.node_map
    last = [
        key for key in wanted if not any(c.key[0] == key[0] and c.key in wanted for c in family[key].children)
    ]
    executor.migrate(last)
    return stored_models(executor.loader.project_state(last).apps)


def _replace_rows(archive: ZipFile, manifest: Manifest, models: list[type[Model]]) -> None:
    tables = [model._meta.db_table for model in models]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
    for model in models:
        if (label := model._meta.label) in LEFT_OUT:
            continue
        try:
            load_table(archive, model)
            if model._default_manager.count() != manifest.rows[label]:
                raise ValueError("it has not as many rows as the manifest says")
        except (BadZipFile, LookupError, ValueError, zlib.error, DataError, IntegrityError) as error:
            raise NotRestored(f"the table of {label} cannot be loaded: {error}") from error
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise NotRestored(f"its rows do not fit together: {error}") from error
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")  # or the first queries would be planned for empty tables


def _doubt_actions(models: list[type[Model]]) -> None:
    """What was waiting to be sent when the backup was made has probably been sent since."""
    for model in models:
        if model._meta.label == "triage.Action":
            model._default_manager.filter(status="approved").update(
                status="unknown",
                result="It was restored from a backup. It may have taken effect, and is not sent again.",
                finished_at=timezone.now(),
            )


def adopt_secret(manifest: Manifest) -> bool:
    """Returns whether the secret in use from now on is the one that encrypted the restored credentials."""
    if manifest.secret_fingerprint == _fingerprint(settings.SECRET_KEY):
        return True
    if manifest.secret is None or os.environ.get("AISOC_SECRET_KEY", "").strip():
        return False
    draft = settings.AISOC_HOME / "secret.new"
    draft.touch(0o600)
    draft.write_text(manifest.secret)
    draft.replace(settings.AISOC_HOME / "secret")
    return True


def _fingerprint(secret: str) -> str:
    # Slow, so that a backup is no quick way to guess a weak secret.
    return hashlib.pbkdf2_hmac("sha256", secret.encode(), b"aisoc backup", 200_000).hex()[:16]
