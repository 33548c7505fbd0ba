from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_ADD = "INSERT INTO kb_chunk_index(rowid, terms) VALUES (new.id, new.terms);"
_DROP = "INSERT INTO kb_chunk_index(kb_chunk_index, rowid, terms) VALUES ('delete', old.id, old.terms);"

# The database keeps the index up by itself, so rows restored one by one are found again.
# SQLite drops a table's triggers when a migration rebuilds it: such a migration must make them anew.
STATEMENTS = {
    "sqlite": [
        "CREATE VIRTUAL TABLE kb_chunk_index USING "
        "fts5(terms, content='kb_chunk', content_rowid='id', tokenize='ascii', detail='none')",
        f"CREATE TRIGGER kb_chunk_added AFTER INSERT ON kb_chunk BEGIN {_ADD} END",
        f"CREATE TRIGGER kb_chunk_deleted AFTER DELETE ON kb_chunk BEGIN {_DROP} END",
        f"CREATE TRIGGER kb_chunk_updated AFTER UPDATE ON kb_chunk BEGIN {_DROP} {_ADD} END",
    ],
    "postgresql": [
        "CREATE INDEX kb_chunk_index ON kb_chunk USING gin (array_to_tsvector(string_to_array(terms, ' ')))"
    ],
}


def create_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("kb", "0001_initial")]
    operations = [migrations.RunPython(create_index)]
    beyond_models = create_index
