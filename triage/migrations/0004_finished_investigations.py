from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("triage", "0003_cheaper_hot_path"),
    ]

    operations = [
        migrations.AddField(
            model_name="episode",
            name="finished",
            field=models.IntegerField(db_default=0),
        ),
        migrations.RunSQL(
            "UPDATE triage_episode SET finished = (SELECT count(*) FROM triage_investigation "
            "WHERE episode_id = triage_episode.id AND status = 'done')",
            migrations.RunSQL.noop,
        ),
    ]
