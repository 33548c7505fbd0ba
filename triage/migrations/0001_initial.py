import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import triage.models.notifications


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("kb", "0001_initial"),
        ("tenancy", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("ran_at", models.DateTimeField()),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Backfill",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first", models.BigIntegerField()),
                ("last", models.BigIntegerField()),
                ("until", models.FloatField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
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
        migrations.CreateModel(
            name="Block",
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
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("acknowledged", "Acknowledged"),
                            ("resolved", "Resolved"),
                            ("merged", "Merged"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("changed_at", models.DateTimeField(auto_now=True)),
                ("digest_day", models.IntegerField(null=True)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("attack", "Attack"),
                            ("failed_attempt", "Failed attempt"),
                            ("benign", "Benign"),
                            ("unsure", "Unsure"),
                        ],
                        max_length=16,
                    ),
                ),
                ("resolved_by", models.CharField(blank=True, max_length=200)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("title", models.TextField(blank=True)),
                ("reason", models.TextField(blank=True)),
                (
                    "disposition",
                    models.CharField(
                        choices=[("escalate", "Escalate"), ("review", "Review"), ("dismiss", "Dismiss")],
                        default="review",
                        max_length=8,
                    ),
                ),
                ("p_attack", models.FloatField(default=0)),
                ("urgency", models.FloatField(default=0)),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("episode_count", models.IntegerField(default=0)),
                ("alert_count", models.IntegerField(default=0)),
                ("hosts", models.JSONField(default=list)),
                ("tactics", models.JSONField(default=list)),
                (
                    "assignee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="triage.case",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="triage.case",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Announcement",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("escalated_at", models.DateTimeField()),
                ("hosts", models.JSONField(default=list)),
                ("tactics", models.JSONField(default=list)),
                ("reminded", models.BooleanField(default=False)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="triage.case"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("webhook", "Signed webhook"),
                            ("slack", "Slack"),
                            ("teams", "Teams"),
                            ("email", "Email"),
                        ],
                        max_length=8,
                    ),
                ),
                ("cases", models.BooleanField(default=True)),
                ("health", models.BooleanField(default=True)),
                ("paused", models.BooleanField(default=False)),
                ("console_url", models.CharField(blank=True, max_length=300)),
                ("host", models.CharField(max_length=255)),
                ("sealed_url", models.TextField(blank=True)),
                ("sealed_secret", models.TextField(blank=True)),
                ("ca", models.TextField(blank=True, max_length=50000)),
                (
                    "port",
                    models.PositiveIntegerField(
                        default=587,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(65535),
                        ],
                    ),
                ),
                (
                    "security",
                    models.CharField(
                        choices=[("starttls", "STARTTLS"), ("tls", "TLS"), ("none", "None")],
                        default="starttls",
                        max_length=8,
                    ),
                ),
                ("username", models.CharField(blank=True, max_length=200)),
                ("sender", models.EmailField(blank=True, max_length=254)),
                ("recipients", models.CharField(blank=True, max_length=2000)),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("error", models.TextField(blank=True)),
                ("resting_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Episode",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("actor", models.CharField(blank=True, max_length=255)),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("alert_count", models.IntegerField()),
                ("severity", models.CharField(blank=True, max_length=8)),
                ("profile", models.JSONField(default=dict)),
                ("due_at", models.FloatField(null=True)),
                ("due_because", models.CharField(blank=True, max_length=200)),
                (
                    "disposition",
                    models.CharField(
                        blank=True,
                        choices=[("escalate", "Escalate"), ("review", "Review"), ("dismiss", "Dismiss")],
                        max_length=8,
                    ),
                ),
                ("p_attack", models.FloatField(null=True)),
                ("strong", models.BooleanField(default=False)),
                ("serious", models.BooleanField(default=False)),
                (
                    "case",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="episodes",
                        to="triage.case",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="lead",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="triage.episode"
            ),
        ),
        migrations.CreateModel(
            name="HomeNetwork",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=400)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("added_by", models.CharField(blank=True, max_length=200)),
                ("known_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(null=True)),
                ("network", models.CharField(max_length=64)),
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
        migrations.CreateModel(
            name="Host",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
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
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.FloatField()),
                ("identity", models.BigIntegerField()),
                ("position", models.SmallIntegerField()),
                ("title", models.CharField(max_length=200)),
                ("words", models.TextField()),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("task", "Task"),
                            ("service", "Service"),
                            ("process", "Process"),
                            ("logon", "Logon"),
                        ],
                        max_length=8,
                    ),
                ),
                ("update", models.BooleanField(default=False)),
                ("name", models.CharField(blank=True, max_length=400)),
                ("command", models.TextField(blank=True)),
                ("user", models.CharField(blank=True, max_length=255)),
                ("session", models.CharField(blank=True, max_length=32)),
                ("logon_type", models.CharField(blank=True, max_length=4)),
                ("source", models.CharField(blank=True, max_length=255)),
                (
                    "block",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triage.block",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.host",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="episode",
            name="host",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="episodes",
                to="triage.host",
            ),
        ),
        migrations.CreateModel(
            name="HostAlias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("id", "Id"), ("name", "Name"), ("address", "Address")], max_length=8
                    ),
                ),
                ("value", models.CharField(max_length=255)),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="aliases", to="triage.host"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Indicator",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=400)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("added_by", models.CharField(blank=True, max_length=200)),
                ("known_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(null=True)),
                ("value", models.CharField(max_length=400)),
                ("is_range", models.BooleanField(default=False)),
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
        migrations.CreateModel(
            name="Investigation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("pending", "Pending"), ("running", "Running"), ("done", "Done")],
                        default="done",
                        max_length=8,
                    ),
                ),
                ("evidence_as_of", models.FloatField()),
                ("knowledge_as_of", models.DateTimeField()),
                (
                    "disposition",
                    models.CharField(
                        blank=True,
                        choices=[("escalate", "Escalate"), ("review", "Review"), ("dismiss", "Dismiss")],
                        max_length=8,
                    ),
                ),
                ("p_attack", models.FloatField(null=True)),
                ("hypothesis", models.CharField(blank=True, max_length=32)),
                ("reason", models.TextField(blank=True)),
                ("gate_rule", models.CharField(blank=True, max_length=20)),
                ("notice", models.TextField(blank=True)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("tokens", models.IntegerField(default=0)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                ("head", models.CharField(blank=True, max_length=32)),
                ("pruned_at", models.DateTimeField(null=True)),
                (
                    "episode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="investigations",
                        to="triage.episode",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="debates",
                        to="triage.investigation",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("attack", "Attack"),
                            ("failed_attempt", "Failed attempt"),
                            ("benign", "Benign"),
                            ("unsure", "Unsure"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("known_admin_tool", "Known Admin Tool"),
                            ("approved_pentest", "Approved Pentest"),
                            ("expected_service_account", "Expected Service Account"),
                            ("known_scanner", "Known Scanner"),
                            ("business_application", "Business Application"),
                            ("bad_detection_logic", "Bad Detection Logic"),
                            ("missing_context", "Missing Context"),
                            ("confirmed_attack", "Confirmed Attack"),
                        ],
                        max_length=32,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("author", models.CharField(max_length=200)),
                ("role", models.CharField(max_length=16)),
                ("known_at", models.DateTimeField()),
                ("retired_at", models.DateTimeField(null=True)),
                ("deed", models.JSONField(default=dict)),
                ("outcomes", models.JSONField(default=dict)),
                ("overrules", models.BooleanField(default=False)),
                ("cleared_hold", models.FloatField(null=True)),
                ("cleared_strong", models.BooleanField(default=False)),
                (
                    "episode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feedback",
                        to="triage.episode",
                    ),
                ),
                (
                    "statement",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sources",
                        to="kb.statement",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "investigation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="feedback",
                        to="triage.investigation",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="episode",
            name="investigation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="triage.investigation",
            ),
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "investigation_id",
                        "seq",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("seq", models.SmallIntegerField()),
                ("kind", models.CharField(max_length=10)),
                ("body", models.TextField()),
                ("hash", models.CharField(max_length=32)),
                (
                    "investigation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="triage.investigation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("fields", models.JSONField()),
                ("severities", models.JSONField(default=dict)),
                ("time_format", models.CharField(blank=True, max_length=60)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="McpServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=24,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z][a-z0-9-]*\\Z",
                                "Use small letters, digits and hyphens, starting with a letter.",
                            )
                        ],
                    ),
                ),
                ("host", models.CharField(max_length=255)),
                ("sealed_url", models.TextField()),
                ("sealed_token", models.TextField(blank=True)),
                ("ca", models.TextField(blank=True, max_length=50000)),
                ("tools", models.JSONField(default=list)),
                ("chosen", models.JSONField(default=list)),
                ("listed_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField()),
                ("by_analyst", models.BooleanField(default=False)),
                ("joined_at", models.DateTimeField(auto_now_add=True)),
                ("left_at", models.DateTimeField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="triage.case",
                    ),
                ),
                (
                    "episode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="triage.episode",
                    ),
                ),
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
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=8)),
                ("value", models.CharField(max_length=400)),
                (
                    "episode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mentions",
                        to="triage.episode",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uid", models.CharField(default=triage.models.notifications.new_uid, max_length=32)),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("case.escalated", "Escalated"),
                            ("case.grew", "Grew"),
                            ("case.unacknowledged", "Unacknowledged"),
                            ("source.silent", "Silent"),
                            ("worker.stalled", "Stalled"),
                            ("test", "Test"),
                        ],
                        max_length=32,
                    ),
                ),
                ("title", models.TextField()),
                ("text", models.TextField()),
                ("data", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("sent", "Sent"), ("failed", "Failed")],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "case",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="triage.case",
                    ),
                ),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="triage.destination",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                ("digest", models.CharField(max_length=100)),
                ("prompts", models.IntegerField()),
                ("source", models.TextField()),
                ("made_at", models.DateTimeField(auto_now_add=True)),
                ("passed", models.BooleanField()),
                ("episodes", models.IntegerField()),
                ("attacks", models.IntegerField()),
                ("missed", models.IntegerField()),
                ("report", models.JSONField()),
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
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=200)),
                ("known_at", models.DateTimeField(auto_now_add=True)),
                ("retired_at", models.DateTimeField(null=True)),
                ("retired_because", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "basis",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="triage.modelcheck",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Outage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("case.escalated", "Escalated"),
                            ("case.grew", "Grew"),
                            ("case.unacknowledged", "Unacknowledged"),
                            ("source.silent", "Silent"),
                            ("worker.stalled", "Stalled"),
                            ("test", "Test"),
                        ],
                        max_length=32,
                    ),
                ),
                ("key", models.CharField(max_length=100)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("context", models.TextField(blank=True)),
                ("asked_by", models.CharField(max_length=200)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("running", "Running"), ("done", "Done")],
                        max_length=8,
                    ),
                ),
                ("result", models.JSONField()),
                (
                    "case",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.case",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ReaderSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("timezone", models.CharField(default="UTC", max_length=64)),
                ("date_order", models.CharField(blank=True, max_length=3)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RejectedRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.TextField()),
                ("record", models.BigIntegerField()),
                ("reason", models.TextField()),
                ("original", models.TextField()),
                ("identity", models.BigIntegerField()),
                ("received_at", models.DateTimeField(auto_now_add=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("requested_by", models.CharField(max_length=200)),
                ("requested_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                ("done", models.IntegerField(default=0)),
                ("total", models.IntegerField(default=0)),
                ("report", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                ("split", models.CharField(blank=True, max_length=40)),
                ("frozen", models.BooleanField(default=True)),
                ("file_name", models.CharField(blank=True, max_length=255)),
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
        migrations.CreateModel(
            name="ReplayUpload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("alerts", models.BinaryField()),
                ("labels", models.BinaryField()),
                ("labels_name", models.CharField(max_length=255)),
                (
                    "replay",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="upload", to="triage.replay"
                    ),
                ),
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
        migrations.CreateModel(
            name="Rule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("title", models.TextField()),
                ("vendor_id", models.TextField(blank=True)),
                ("format", models.CharField(max_length=32)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="episode",
            name="rule",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="triage.rule"
            ),
        ),
        migrations.CreateModel(
            name="Activity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.IntegerField()),
                ("alerts", models.IntegerField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "host",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.host",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.rule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedView",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                ("query", models.TextField()),
                ("shared", models.BooleanField(default=False)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Shift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seen_at", models.DateTimeField()),
                ("previous_end", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("shape", models.BigIntegerField()),
                ("first_seen", models.FloatField()),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="triage.host"
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="triage.rule",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Signature",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("version", models.SmallIntegerField()),
                ("actor", models.CharField(blank=True, max_length=255)),
                ("first_seen", models.FloatField()),
                ("held_since", models.FloatField(null=True)),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="triage.host"
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="triage.rule"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="episode",
            name="signature",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="episodes",
                to="triage.signature",
            ),
        ),
        migrations.CreateModel(
            name="SkillBacktest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("requested_by", models.CharField(max_length=200)),
                ("requested_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("lease_until", models.DateTimeField(null=True)),
                ("done", models.IntegerField(default=0)),
                ("total", models.IntegerField(default=0)),
                ("report", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="backtests",
                        to="kb.skillversion",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=120)),
                (
                    "kind",
                    models.CharField(
                        choices=[("push", "Webhook"), ("indexer", "Indexer"), ("file", "File")], max_length=8
                    ),
                ),
                ("paused", models.BooleanField(default=False)),
                (
                    "quiet_minutes",
                    models.PositiveIntegerField(
                        default=60, validators=[django.core.validators.MaxValueValidator(525600)]
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("path", models.TextField(blank=True)),
                ("rotated", models.TextField(blank=True)),
                ("url", models.CharField(blank=True, max_length=500)),
                (
                    "layout",
                    models.CharField(
                        choices=[
                            ("wazuh", "Wazuh 4"),
                            ("wazuh5", "Wazuh 5"),
                            ("ecs", "Elastic Common Schema, or other"),
                        ],
                        default="wazuh",
                        max_length=8,
                    ),
                ),
                (
                    "index",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                '^(?!\\.+$)[^\\s/\\\\?#\\"<>|%]+\\Z',
                                "Give index names or patterns, separated by commas and without spaces.",
                            )
                        ],
                    ),
                ),
                (
                    "events_index",
                    models.CharField(
                        blank=True,
                        max_length=500,
                        validators=[
                            django.core.validators.RegexValidator(
                                '^(?!\\.+$)[^\\s/\\\\?#\\"<>|%]+\\Z',
                                "Give index names or patterns, separated by commas and without spaces.",
                            )
                        ],
                    ),
                ),
                ("time_field", models.CharField(blank=True, max_length=200)),
                ("query", models.CharField(blank=True, max_length=2000)),
                ("username", models.CharField(blank=True, max_length=200)),
                ("sealed_password", models.TextField(blank=True)),
                ("ca", models.TextField(blank=True, max_length=50000)),
                (
                    "backfill_days",
                    models.PositiveIntegerField(
                        default=1, validators=[django.core.validators.MaxValueValidator(36500)]
                    ),
                ),
                (
                    "overlap_seconds",
                    models.PositiveIntegerField(
                        default=120,
                        validators=[
                            django.core.validators.MinValueValidator(10),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                ("evidence", models.BooleanField(default=True)),
                ("cursor", models.JSONField(blank=True, default=dict)),
                ("revision", models.BigIntegerField(default=0)),
                ("receipts_made", models.BigIntegerField(default=0)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("contact_at", models.DateTimeField(blank=True, null=True)),
                ("heard_at", models.DateTimeField(blank=True, null=True)),
                ("resumed_at", models.DateTimeField(blank=True, null=True)),
                ("last_alert", models.FloatField(blank=True, null=True)),
                ("lag", models.FloatField(blank=True, null=True)),
                ("accepted", models.BigIntegerField(default=0)),
                ("duplicates", models.BigIntegerField(default=0)),
                ("rejected", models.BigIntegerField(default=0)),
                ("failing", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True)),
                ("error_at", models.DateTimeField(blank=True, null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "token",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenancy.token",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("key", models.BigIntegerField(null=True)),
                ("fingerprint", models.BigIntegerField(null=True)),
                ("position", models.BigIntegerField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="receipts",
                        to="triage.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SpotCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("through", models.BigIntegerField()),
                ("extra", models.BooleanField(default=False)),
                (
                    "episode",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="spot_checks",
                        to="triage.episode",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredAlert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("time", models.FloatField()),
                ("identity", models.BigIntegerField()),
                ("position", models.SmallIntegerField()),
                (
                    "block",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triage.block",
                    ),
                ),
                (
                    "episode",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="triage.episode",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenancy.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Switch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(choices=[("pause", "Pause"), ("shadow", "Shadow")], max_length=16)),
                ("author", models.CharField(max_length=200)),
                ("known_at", models.DateTimeField(auto_now_add=True)),
                ("retired_at", models.DateTimeField(null=True)),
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
        migrations.CreateModel(
            name="TableVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hash", models.CharField(max_length=32)),
                ("content", models.TextField()),
                ("known_at", models.DateTimeField(auto_now_add=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Asset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=400)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("added_by", models.CharField(blank=True, max_length=200)),
                ("known_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(null=True)),
                ("name", models.CharField(max_length=240)),
                ("addresses", models.JSONField(default=list)),
                ("aliases", models.JSONField(default=list)),
                ("roles", models.JSONField(default=list)),
                (
                    "exposure",
                    models.CharField(
                        blank=True, choices=[("internet", "Internet"), ("internal", "Internal")], max_length=8
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["tenant", "key"], name="triage_asse_tenant__329dc2_idx")],
            },
        ),
        migrations.CreateModel(
            name="AuthorisedScan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=400)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("added_by", models.CharField(blank=True, max_length=200)),
                ("known_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(null=True)),
                ("name", models.CharField(max_length=240)),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("hosts", models.JSONField(default=list)),
                ("sources", models.JSONField(default=list)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["tenant", "key"], name="triage_auth_tenant__ed291c_idx")],
            },
        ),
        migrations.CreateModel(
            name="CaseAction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("comment", "Comment"),
                            ("assign", "Assign"),
                            ("status", "Status"),
                            ("verdict", "Verdict"),
                            ("regroup", "Regroup"),
                        ],
                        max_length=8,
                    ),
                ),
                ("author", models.CharField(max_length=200)),
                ("at", models.DateTimeField()),
                ("text", models.TextField()),
                ("undo", models.JSONField(default=dict)),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="actions", to="triage.case"
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["tenant", "author", "at"], name="triage_case_tenant__d95bb4_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="ChangeWindow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=400)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("added_by", models.CharField(blank=True, max_length=200)),
                ("known_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("retired_at", models.DateTimeField(null=True)),
                ("name", models.CharField(max_length=240)),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("hosts", models.JSONField(default=list)),
                ("users", models.JSONField(default=list)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [models.Index(fields=["tenant", "key"], name="triage_chan_tenant__0ea670_idx")],
            },
        ),
        migrations.AddConstraint(
            model_name="destination",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="one_destination"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                fields=["tenant", "status", "-urgency"], name="triage_case_tenant__f2afeb_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["tenant", "end"], name="triage_case_tenant__394499_idx"),
        ),
        migrations.AddIndex(
            model_name="homenetwork",
            index=models.Index(fields=["tenant", "key"], name="triage_home_tenant__7abb5c_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["host", "time"], name="triage_even_host_id_a2f2d1_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["tenant", "kind", "time"], name="triage_even_tenant__340cae_idx"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["session", "host", "time"], name="triage_even_session_ca5f59_idx"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("tenant", "time", "identity"), name="one_event"),
        ),
        migrations.AddConstraint(
            model_name="hostalias",
            constraint=models.UniqueConstraint(fields=("tenant", "value", "kind", "host"), name="one_alias"),
        ),
        migrations.AddIndex(
            model_name="indicator",
            index=models.Index(fields=["tenant", "key"], name="triage_indi_tenant__7a6379_idx"),
        ),
        migrations.AddIndex(
            model_name="investigation",
            index=models.Index(
                condition=models.Q(("status", "done"), _negated=True),
                fields=["tenant", "status"],
                name="waiting_debates",
            ),
        ),
        migrations.AddConstraint(
            model_name="mapping",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="one_mapping"),
        ),
        migrations.AddConstraint(
            model_name="mcpserver",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="one_mcp_server"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["tenant", "value"], name="triage_ment_tenant__203155_idx"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["tenant", "status", "due_at"], name="triage_mess_tenant__1bd85e_idx"),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("retired_at", None)), fields=("tenant",), name="one_grant"
            ),
        ),
        migrations.AddConstraint(
            model_name="outage",
            constraint=models.UniqueConstraint(fields=("tenant", "event", "key"), name="one_outage"),
        ),
        migrations.AddIndex(
            model_name="question",
            index=models.Index(fields=["status", "asked_at"], name="triage_ques_status_65e555_idx"),
        ),
        migrations.AddConstraint(
            model_name="readersettings",
            constraint=models.UniqueConstraint(fields=("tenant",), name="one_set_of_reader_settings"),
        ),
        migrations.AddConstraint(
            model_name="rejectedrecord",
            constraint=models.UniqueConstraint(fields=("tenant", "identity"), name="one_rejected_record"),
        ),
        migrations.AddConstraint(
            model_name="rule",
            constraint=models.UniqueConstraint(fields=("tenant", "key"), name="one_rule"),
        ),
        migrations.AddIndex(
            model_name="activity",
            index=models.Index(fields=["tenant", "hour"], name="triage_acti_tenant__e4b934_idx"),
        ),
        migrations.AddConstraint(
            model_name="activity",
            constraint=models.UniqueConstraint(fields=("rule", "host", "hour"), name="one_activity"),
        ),
        migrations.AddConstraint(
            model_name="savedview",
            constraint=models.UniqueConstraint(fields=("tenant", "user", "name"), name="one_saved_view"),
        ),
        migrations.AddConstraint(
            model_name="shift",
            constraint=models.UniqueConstraint(fields=("tenant", "user"), name="one_shift"),
        ),
        migrations.AddIndex(
            model_name="sighting",
            index=models.Index(
                fields=["tenant", "shape", "first_seen"], name="triage_sigh_tenant__3c3146_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="sighting",
            constraint=models.UniqueConstraint(fields=("rule", "shape", "host"), name="one_sighting"),
        ),
        migrations.AddIndex(
            model_name="signature",
            index=models.Index(
                fields=["tenant", "actor", "first_seen"], name="triage_sign_tenant__197642_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="signature",
            constraint=models.UniqueConstraint(fields=("tenant", "key"), name="one_signature"),
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(fields=["signature", "end"], name="triage_epis_signatu_aa58fd_idx"),
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(fields=["host", "end"], name="triage_epis_host_id_f9fa24_idx"),
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(fields=["tenant", "end"], name="triage_epis_tenant__b5307b_idx"),
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["tenant", "due_at"],
                name="due_episodes",
            ),
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(
                condition=models.Q(("strong", True)), fields=["tenant", "end"], name="strong_episodes"
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="one_source"),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["source", "key"], name="receipt_key"),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["source", "fingerprint"], name="receipt_fingerprint"),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["source", "number"], name="receipt_number"),
        ),
        migrations.AddIndex(
            model_name="spotcheck",
            index=models.Index(fields=["tenant", "day"], name="triage_spot_tenant__fd05e4_idx"),
        ),
        migrations.AddConstraint(
            model_name="storedalert",
            constraint=models.UniqueConstraint(fields=("tenant", "time", "identity"), name="one_alert"),
        ),
        migrations.AddConstraint(
            model_name="tableversion",
            constraint=models.UniqueConstraint(fields=("tenant", "hash"), name="one_table_version"),
        ),
    ]
