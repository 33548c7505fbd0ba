from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0003_submissions"),
        ("triage", "0026_smaller_rows"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="sighting",
            index=models.Index(
                condition=models.Q(("shape", 0)),
                fields=["rule", "shape", "first_seen", "host"],
                name="first_hosts",
            ),
        ),
    ]
