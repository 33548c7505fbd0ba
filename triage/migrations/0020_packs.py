import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

STATEMENTS = {
    "sqlite": "CREATE TRIGGER packs_are_append_only BEFORE UPDATE ON triage_pack "
    "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END",
    "postgresql": "CREATE TRIGGER packs_are_append_only BEFORE UPDATE ON triage_pack "
    "FOR EACH ROW EXECUTE FUNCTION refuse_ledger_update()",
}


def create_trigger(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute(STATEMENTS[editor.connection.vendor])


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0003_submissions"),
        ("triage", "0019_readings_and_case_debates"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pack",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("data", models.BinaryField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="investigation",
            name="pack",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triage.pack",
            ),
        ),
        migrations.AddField(
            model_name="judgement",
            name="pack",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triage.pack",
            ),
        ),
        migrations.RunPython(create_trigger),
    ]
    beyond_models = create_trigger
