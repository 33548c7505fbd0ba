"""Where each family of documents keeps its facts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """Of several fields, any may match, and the first is the one that is counted."""

    index: str
    time: str
    rule: tuple[str, ...]
    rule_id: tuple[str, ...]
    host: tuple[str, ...]
    host_address: tuple[str, ...]
    user: tuple[str, ...]
    address: tuple[str, ...]
    command: tuple[str, ...]  # keywords, which only a wildcard searches within
    text: tuple[str, ...]


_ECS = {
    "user": ("user.name", "user.target.name"),
    "address": ("source.ip", "destination.ip"),
    "command": ("process.command_line", "process.executable", "file.path", "url.original"),
    "text": ("message", "event.original", "process.name", "dns.question.name", "file.hash.sha256"),
}

LAYOUTS = {
    "wazuh": Layout(
        index="wazuh-alerts-*",
        time="timestamp",
        rule=("rule.description",),
        rule_id=("rule.id",),
        host=("agent.name", "predecoder.hostname", "data.win.system.computer"),
        host_address=("agent.ip",),
        user=(
            "data.dstuser",
            "data.srcuser",
            "data.win.eventdata.targetUserName",
            "data.win.eventdata.subjectUserName",
        ),
        address=("data.srcip", "data.dstip", "data.src_ip", "data.dest_ip", "data.win.eventdata.ipAddress"),
        command=(
            "data.win.eventdata.commandLine",
            "data.win.eventdata.image",
            "data.command",
            "data.url",
            "syscheck.path",
        ),
        text=("full_log", "data.win.eventdata.user", "syscheck.sha256_after", "syscheck.md5_after"),
    ),
    "wazuh5": Layout(
        index="wazuh-findings-v5*",
        time="@timestamp",
        rule=("wazuh.rule.title",),
        rule_id=("wazuh.rule.id",),
        host=("wazuh.agent.name", "wazuh.agent.host.hostname", "host.name"),
        host_address=("wazuh.agent.host.ip", "host.ip"),
        **_ECS,
    ),
    "ecs": Layout(
        index=".alerts-security.alerts-default",
        time="@timestamp",
        rule=("kibana.alert.rule.name", "rule.name"),
        rule_id=("kibana.alert.rule.rule_id", "kibana.alert.rule.uuid", "rule.id"),
        host=("host.name", "host.hostname"),
        host_address=("host.ip",),
        **_ECS,
    ),
}
