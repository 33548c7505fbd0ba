from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# SQLite drops a table's triggers when a migration rebuilds it; a test checks that this one stands.
STATEMENTS = {
    "sqlite": [
        "CREATE TRIGGER ledger_is_append_only BEFORE UPDATE ON triage_ledgerentry "
        "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
    ],
    "postgresql": [
        "CREATE FUNCTION refuse_ledger_update() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the ledger is append-only'; END $$",
        "CREATE TRIGGER ledger_is_append_only BEFORE UPDATE ON triage_ledgerentry "
        "FOR EACH ROW EXECUTE FUNCTION refuse_ledger_update()",
    ],
}


def create_trigger(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("triage", "0001_initial")]
    operations = [migrations.RunPython(create_trigger)]
    beyond_models = create_trigger
