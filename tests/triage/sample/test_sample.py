from datetime import UTC, datetime, timedelta
from io import BytesIO

from django.core.management import call_command

from triage.formats import Alert, read
from triage.models import Episode
from triage.sample import generate, intrusion

END = datetime(2026, 3, 10, 11, 26, tzinfo=UTC)


def test_it_is_stable_readable_and_recent():
    data = generate(END)
    assert data == generate(END + timedelta(minutes=20))
    alerts = list(read(BytesIO(data)))
    assert {type(alert) for alert in alerts} == {Alert}
    assert {alert.format for alert in alerts} == {"wazuh", "suricata", "sigma"}
    assert END - timedelta(hours=2) < datetime.fromtimestamp(alerts[-1].time, UTC) < END


def test_the_intrusion_is_kept_the_noise_is_not_and_loading_again_adds_nothing(db, capsys):
    call_command("sample")
    episodes = Episode.objects.filter(tenant__name="sample")
    assert episodes.filter(actor=intrusion.ATTACKER, disposition="escalate").exists()
    assert not episodes.filter(actor__in=(intrusion.ATTACKER, "www-data"), disposition="dismiss").exists()
    assert episodes.filter(disposition="dismiss").count() > 0.7 * episodes.count()
    call_command("sample")
    assert ": 0 new alerts" in capsys.readouterr().out.splitlines()[-1]
