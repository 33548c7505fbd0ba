from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import CASCADE, SET_NULL

# SQLite refuses to rebuild a table that a view reads, so a migration that does must drop this one first.
VIEW = """CREATE VIEW triage_mention AS SELECT
    (m.episode_id - m.episode_id / 536870912 * 536870912) * 17179869184 + m.entity_id * 16
        + length(m.other_kind) AS id,
    e.tenant_id, m.episode_id, coalesce(nullif(m.other_kind, ''), e.kind) AS kind, e.value,
    m.entity_id, m.other_kind
    FROM triage_entity e JOIN triage_storedmention m ON m.entity_id = e.id"""
REMOVE = """DELETE FROM triage_storedmention
    WHERE episode_id = OLD.episode_id AND entity_id = OLD.entity_id AND other_kind = OLD.other_kind;"""
ADD = """INSERT INTO triage_entity (tenant_id, kind, value) VALUES (NEW.tenant_id, NEW.kind, NEW.value)
    ON CONFLICT DO NOTHING;
    INSERT INTO triage_storedmention (episode_id, entity_id, other_kind)
    SELECT NEW.episode_id, id, coalesce(nullif(NEW.kind, kind), '') FROM triage_entity
    WHERE tenant_id = NEW.tenant_id AND value = NEW.value ON CONFLICT DO NOTHING;"""
WRITES = {"insert": (ADD, "NEW"), "update": (REMOVE + ADD, "NEW"), "delete": (REMOVE, "OLD")}

OCCURRENCE = "tenant_id, rule, day, family, subject, behaviour, actor, first"
ACTIVITY = "tenant_id, rule_id, host_id, hour, alerts"
MOVE_ROWS = [
    """INSERT INTO triage_entity (tenant_id, kind, value)
    SELECT tenant_id, min(kind), value FROM old_mention GROUP BY value, tenant_id""",
    """INSERT INTO triage_storedmention (episode_id, entity_id, other_kind)
    SELECT DISTINCT m.episode_id, e.id, coalesce(nullif(m.kind, e.kind), '') FROM old_mention m
    CROSS JOIN triage_entity e WHERE e.value = m.value AND e.tenant_id = m.tenant_id""",
    f"INSERT INTO triage_occurrence ({OCCURRENCE}) SELECT {OCCURRENCE} FROM old_occurrence",
    f"INSERT INTO triage_activity ({ACTIVITY}) SELECT {ACTIVITY} FROM old_activity",
    "DROP TABLE old_activity",
    "DROP TABLE old_mention",
    "DROP TABLE old_occurrence",
]
# Each is the start of another index, or gives way to one without the nulls.
NEEDLESS = [
    *((name, "tenant") for name in ("behaviour", "sighting", "signature", "storykey")),
    ("episode", "case"),
    ("investigation", "parent"),
]


def beyond_the_models(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    postgresql = editor.connection.vendor == "postgresql"
    if not postgresql:
        for table in ("triage_activity", "triage_occurrence", "triage_storedmention"):
            _without_rowid(editor, table)
    editor.execute(VIEW)
    for event, (statements, row) in WRITES.items():
        name, action = f"{event}_mention", f"BEGIN {statements} END"
        if postgresql:
            body = f"BEGIN {statements} RETURN {row}; END"
            editor.execute(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$")
            action = f"EXECUTE FUNCTION {name}()"
        editor.execute(f"CREATE TRIGGER {name} INSTEAD OF {event} ON triage_mention FOR EACH ROW {action}")


def _without_rowid(editor: BaseDatabaseSchemaEditor, table: str) -> None:
    """Its rows then lie in its key's index, and not a second time beside it. It is still empty."""
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = %s", [table])
        (statement,) = cursor.fetchone()
    editor.execute(f"DROP TABLE {table}")
    editor.execute(f"{statement} WITHOUT ROWID")


def drop_indexes(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """By hand, since for SQLite Django would copy each whole table."""
    for model, field in NEEDLESS:
        with editor.connection.cursor() as cursor:
            found = editor.connection.introspection.get_constraints(cursor, f"triage_{model}")
        for name, its in found.items():
            if its["index"] and its["columns"] == [f"{field}_id"]:
                editor.execute(f"DROP INDEX {editor.quote_name(name)}")


def _key(*fields: str) -> models.CompositePrimaryKey:
    return models.CompositePrimaryKey(*fields, blank=True, editable=False, primary_key=True, serialize=False)


def _unindexed(model: str, db_constraint: bool = True) -> Any:
    return models.ForeignKey(model, CASCADE, related_name="+", db_index=False, db_constraint=db_constraint)


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0003_submissions"), ("triage", "0025_recordings")]

    operations = [
        migrations.RunSQL(
            [
                "CREATE TEMPORARY TABLE old_mention AS "
                "SELECT tenant_id, episode_id, kind, value FROM triage_mention",
                f"CREATE TEMPORARY TABLE old_occurrence AS SELECT {OCCURRENCE} FROM triage_occurrence",
                f"CREATE TEMPORARY TABLE old_activity AS SELECT {ACTIVITY} FROM triage_activity",
            ]
        ),
        migrations.DeleteModel("Activity"),
        migrations.DeleteModel("Mention"),
        migrations.DeleteModel("Occurrence"),
        migrations.CreateModel(
            "Entity",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tenant", _unindexed("tenancy.tenant")),
                ("kind", models.CharField(max_length=8)),
                ("value", models.CharField(max_length=400)),
            ],
            {"constraints": [models.UniqueConstraint(fields=("value", "tenant"), name="one_entity")]},
        ),
        migrations.CreateModel(
            "StoredMention",
            [
                ("pk", _key("episode_id", "entity_id", "other_kind")),
                ("episode", _unindexed("triage.episode", db_constraint=False)),
                ("entity", _unindexed("triage.entity", db_constraint=False)),
                ("other_kind", models.CharField(blank=True, max_length=8)),
            ],
            {"indexes": [models.Index(fields=["entity", "episode"], name="mentions_of_entity")]},
        ),
        migrations.CreateModel(
            "Mention",
            [
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=8)),
                ("value", models.CharField(max_length=400)),
            ],
            {"managed": False},
        ),
        migrations.CreateModel(
            "Occurrence",
            [
                ("pk", _key("tenant_id", "rule", "day", "family", "subject", "behaviour", "actor")),
                ("tenant", _unindexed("tenancy.tenant")),
                ("rule", models.BigIntegerField()),
                ("day", models.IntegerField()),
                *((name, models.BigIntegerField()) for name in ("family", "behaviour", "subject", "actor")),
                ("first", models.FloatField()),
            ],
            {"abstract": False},
        ),
        migrations.CreateModel(
            "Activity",
            [
                ("pk", _key("rule_id", "host_id", "hour")),
                ("tenant", _unindexed("tenancy.tenant")),
                ("rule", _unindexed("triage.rule")),
                ("host", _unindexed("triage.host", db_constraint=False)),
                ("hour", models.IntegerField()),
                ("alerts", models.IntegerField()),
            ],
            {"indexes": [models.Index(fields=["tenant", "hour"], name="hours_of_tenant")]},
        ),
        migrations.RunPython(beyond_the_models),
        migrations.RunSQL([*MOVE_ROWS]),
        migrations.SeparateDatabaseAndState(
            [migrations.RunPython(drop_indexes)],
            [
                *(
                    migrations.AlterField(name, key, _unindexed("tenancy.tenant"))
                    for name, key in NEEDLESS
                    if key == "tenant"
                ),
                migrations.AlterField(
                    "episode",
                    "case",
                    models.ForeignKey(
                        "triage.case",
                        SET_NULL,
                        null=True,
                        related_name="episodes",
                        db_index=False,
                    ),
                ),
                migrations.AlterField(
                    "investigation",
                    "parent",
                    models.ForeignKey(
                        "triage.investigation", CASCADE, null=True, related_name="debates", db_index=False
                    ),
                ),
            ],
        ),
        migrations.RemoveIndex("episode", "triage_epis_account_39c756_idx"),
        migrations.RemoveIndex("sighting", "triage_sigh_tenant__3c3146_idx"),
        *(
            migrations.AddIndex(model, models.Index(fields=fields, condition=condition, name=name))
            for model, fields, condition, name in (
                ("episode", ["case"], models.Q(case__isnull=False), "case_episodes"),
                ("episode", ["account", "end"], models.Q(account__isnull=False), "account_episodes"),
                ("investigation", ["parent"], models.Q(parent__isnull=False), "debates_of_parent"),
                ("sighting", ["tenant", "first_seen"], models.Q(shape=0), "first_sightings"),
            )
        ),
    ]
    beyond_models = beyond_the_models
