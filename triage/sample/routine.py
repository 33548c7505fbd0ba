"""What the estate does every day, and a few harmless things that it does once."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from triage.sample import estate
from triage.sample.estate import BASTION, BUILD, DATABASE, DESKTOPS, FILES, MAIL, SERVERS, WEB
from triage.sample.sensors import Sensors

APT = (2013504, 3, "ET POLICY GNU/Linux APT User-Agent Outbound likely related to package management")
CLOUD_DOMAIN = (2027865, 3, "ET INFO Observed DNS Query to .cloud TLD")
TLS_ERROR = (2230010, 3, "SURICATA TLS invalid record/traffic")
INVENTORY = ("Network Configuration Listed From a Script", "low", "T1016")
INSTALLER = ("Installer Run From a Downloads Folder", "medium", "T1204.002")


def _times(sensors: Sensors, start: datetime, hours: float, count: int) -> Iterator[datetime]:
    for _ in range(count):
        yield start + timedelta(seconds=sensors.random.uniform(0, hours * 3600))


def day(sensors: Sensors, start: datetime) -> None:
    _servers(sensors, start)
    _desktops(sensors, start)
    _internet(sensors, start)


def _servers(sensors: Sensors, start: datetime) -> None:
    for host in (MAIL, FILES):
        for hour in range(0, 24, 2):
            line = "ClamAV update process started"
            sensors.syslog(start + timedelta(hours=hour), host, estate.ANTIVIRUS_UPDATE, "freshclam", line)
    for host in SERVERS:
        for hour in (0, 12):
            for time in _times(sensors, start + timedelta(hours=hour, minutes=20), 0.02, 9):
                http = {"hostname": "mirror.example.org", "url": "/debian/dists/stable/InRelease"}
                http |= {"http_method": "GET", "http_user_agent": "Debian APT-HTTP/1.3"}
                sensors.suricata(time, APT, host.ip, ("198.51.100.20", 80), http=http)
    for hour in (1, 5, 9, 14, 17):
        time = start + timedelta(hours=hour, minutes=sensors.random.uniform(0, 20))
        sensors.ssh_login(time, WEB, "deploy", BUILD.ip)
        sensors.sudo(time + timedelta(seconds=9), WEB, "deploy", "/usr/bin/systemctl reload apache2")
    for host in (DATABASE, FILES, MAIL, BUILD):
        for hour in (2, 14):
            time = start + timedelta(hours=hour)
            sensors.ssh_login(time, host, "backup", BASTION.ip)
            sensors.sudo(
                time + timedelta(seconds=4), host, "backup", "/usr/local/sbin/snapshot --incremental"
            )


def _desktops(sensors: Sensors, start: datetime) -> None:
    for user, host in DESKTOPS.items():
        for session in _times(sensors, start, 23, 9):
            sensors.windows_logon(session, host, user)
            for time in _times(sensors, session, 0.1, 12):
                line = f"imap-login: Login: user=<{user}>, method=PLAIN, rip={host.ip}, lip={MAIL.ip}, TLS"
                sensors.syslog(time, MAIL, estate.MAIL_LOGIN, "dovecot", line)
            for time in _times(sensors, session, 0.05, 4):
                dns = {"query": [{"type": "query", "rrname": "updates.example.cloud", "rrtype": "A"}]}
                sensors.suricata(time, CLOUD_DOMAIN, host.ip, ("198.51.100.53", 53), dns=dns)
                sensors.suricata(
                    time, TLS_ERROR, host.ip, ("198.51.100.44", 443), tls={"sni": "meet.example.com"}
                )
        for hour in (3, 15):
            command = r"C:\Windows\System32\ipconfig.exe /all"
            sensors.sigma(start + timedelta(hours=hour), host, "svc-inventory", INVENTORY, command)


def _internet(sensors: Sensors, start: datetime) -> None:
    crawler = "Mozilla/5.0 (compatible; ExampleBot/2.1)"
    for visit in _times(sensors, start, 23, 6):
        for time in _times(sensors, visit, 0.03, 6):
            url = sensors.random.choice(("/favicon.ico", "/sitemap.xml", "/catalogue/old", "/robots.txt"))
            sensors.request(time, estate.WEB_400, "192.0.2.80", url, 404, crawler)


def oddities(sensors: Sensors, end: datetime) -> None:
    """New but harmless, so that the queue has something to tell from the intrusion."""
    command = r"C:\Users\sales1\Downloads\webinar-client.exe /install"
    sensors.sigma(end - timedelta(hours=31), DESKTOPS["sales1"], "sales1", INSTALLER, command)
    guesser = "192.0.2.199"
    for time in _times(sensors, end - timedelta(hours=19), 0.05, 24):
        user = sensors.random.choice(("admin", "test", "oracle"))
        line = f"Invalid user {user} from {guesser} port {sensors.port()}"
        sensors.syslog(time, BASTION, estate.SSH_UNKNOWN_USER, "sshd", line, srcip=guesser, srcuser=user)
