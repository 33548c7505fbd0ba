"""General security knowledge about what an alert's own text can show.

Patterns run on RE2, whose time is linear in the text, because an attacker writes that text.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from urllib.parse import unquote

import re2


@dataclass(frozen=True)
class Signal:
    name: str
    tactic: str
    strong: bool  # enough to escalate by itself; a weak one is also what administrators do
    pattern: str


_WEB_ACCOUNT = r"(?:www-data|apache|nginx|httpd|tomcat\d*|wwwrun)"
_SHELL = r"(?:ba|z|da)?sh"

SIGNALS = (
    Signal(
        "scanning tool",
        "reconnaissance",
        True,
        r"\b(?:nmap|masscan|zgrab|nikto|sqlmap|wpscan|dirbuster|gobuster|feroxbuster|ffuf|wfuzz|nuclei"
        r"|acunetix|openvas|nessus|netsparker|whatweb|joomscan|fuzz faster u fool)\b",
    ),
    Signal(
        "attack tool",
        "execution",
        True,
        r"meterpreter|metasploit|cobalt ?strike|powersploit|powerview|powershell empire|sharphound|bloodhound"
        r"|crackmapexec|netexec|impacket|\b(?:wmi|smb|at|dcom)exec\b|evil-winrm|(?:lin|win)peas|msfvenom"
        r"|invoke-(?:shellcode|obfuscation|reflectivepe|dllinjection)",
    ),
    Signal(
        "credential dumping",
        "credential-access",
        True,
        r"mimikatz|sekurlsa|lsadump|\brubeus\b|lazagne|secretsdump|kerberoast|dcsync|ntds\.dit"
        r"|procdump.{0,60}lsass|comsvcs(?:\.dll)?.{0,20}(?:minidump|#24)|lsass\w*\.dmp"
        r"|reg(?:\.exe)?\"? +save +hklm\\+(?:sam|security|system)\b|\b(?:cat|cp|less|head|tail) +/etc/shadow",
    ),
    Signal(
        "password guessing tool",
        "credential-access",
        True,
        r"\(hydra\)|\bhydra +-|\b(?:ncrack|kerbrute|hashcat|patator)\b",
    ),
    Signal(
        "web shell",
        "persistence",
        True,
        r"\.(?:php\d?|phtml|jspx?|aspx?|ashx)\?(?:\S*&)?(?:cmd|exec|command|shell)=\S"
        r"|\b(?:eval|system|passthru|shell_exec|assert) ?\( ?(?:base64_decode|\$_(?:get|post|request))"
        r"|/uploads?/\S*\.(?:php\d?|phtml|jspx?|aspx?)\?\S|china ?chopper|\bweb ?shell\b",
    ),
    Signal(
        "SQL injection",
        "initial-access",
        True,
        r"union(?:[ +]|/\*.{0,20}\*/)+(?:all[ +]+)?select|'[ +]*or[ +]+'?\d'?[ +]*=[ +]*'?\d|xp_cmdshell"
        r"|(?:and|or|select)[ +(]+(?:pg_)?sleep\(\d|waitfor[ +]delay[ +]'|error in your sql syntax",
    ),
    Signal(
        "exploit attempt",
        "initial-access",
        True,
        r"\$\{jndi:|\(\) ?\{ ?:; ?\};|(?:\.\./){2,}(?:etc|proc|windows)/|(?:\.\.\\){2,}windows\\"
        r"|php://(?:input|filter)|=\S*[;|`] ?(?:wget|curl)[ +]+(?:-\S+[ +]+)*https?://",
    ),
    Signal(
        "reverse shell",
        "command-and-control",
        True,
        rf"/dev/(?:tcp|udp)/\S+/\d|\bn(?:c|cat|etcat) .{{0,40}}-e +\S*(?:{_SHELL}|cmd)\b|pty\.spawn\("
        r"|socat .{0,80}exec:|net\.sockets\.tcpclient",
    ),
    Signal(
        "download and run",
        "execution",
        True,
        rf"\b(?:curl|wget) [^|]{{0,200}}\| ?(?:sudo +)?{_SHELL}\b|\.download(?:string|file|data)\("
        r"|\b(?:iex|invoke-expression)\b.{0,80}(?:https?://|webclient|\biwr\b|frombase64string)"
        r"|certutil.{0,40}[-/](?:urlcache|decode)\b|bitsadmin.{0,40}/transfer"
        r"|mshta(?:\.exe)?\"? +\"?(?:http|vbscript|javascript)"
        r"|regsvr32.{0,40}/i:http",
    ),
    Signal(
        "encoded command",
        "execution",
        True,
        r"(?:powershell|pwsh).{0,200} [-/]e[a-z]{0,13} +[\"']?[a-z0-9+/]{20,}"
        rf"|base64 +(?:-d|--decode) ?\| ?{_SHELL}\b",
    ),
    Signal(
        "web server account gaining privileges",
        "privilege-escalation",
        True,
        rf"\bsu(?:\[\d+\])?: .{{0,40}}(?:\b{_WEB_ACCOUNT}:\w|\bby {_WEB_ACCOUNT}\b|\) {_WEB_ACCOUNT} on )"
        rf"|\bsudo(?:\[\d+\])?: +{_WEB_ACCOUNT} :"
        r"|\bsudo(?:\[\d+\])?:.{0,80}pwd=/(?:var|srv)/www/\S*/uploads?\b",
    ),
    Signal(
        "destroying backups or logs",
        "defense-evasion",
        True,
        r"vssadmin.{0,20}delete +shadows|shadowcopy +delete|wbadmin.{0,20}delete|recoveryenabled +no"
        r"|wevtutil(?:\.exe)?\"? +cl\b|clear-eventlog"
        r"|\b(?:rm|shred) +(?:-\w+ +)*/var/log/(?:auth|secure|wtmp|audit|\*)",
    ),
    Signal(
        "disabling defences",
        "defense-evasion",
        True,
        r"-disable(?:realtime|behavior)monitoring +(?:\$?true|1)|amsiinitfailed|amsiutils"
        r"|advfirewall +set +\w+ +state +off|(?:stop|disable) +(?:auditd|wazuh-agent|sysmon|windefend)\b",
    ),
    Signal(
        "data in DNS names",
        "exfiltration",
        True,
        r"(?:^|\s)(?:[a-z0-9_=*-]+\.)*(?:(?:[a-z0-9_=*-]{30,63}\.){2,}|[a-z0-9]{52,63}\.[a-z0-9-]+\.)"
        r"[a-z0-9.*-]+(?:\s|$)|\b(?:dnscat2?|iodined?)\b",
    ),
    Signal(
        "persistence mechanism",
        "persistence",
        False,
        r"schtasks.{0,40}/create|register-scheduledtask|currentversion\\+run(?:once)?\b"
        r"|\bsc(?:\.exe)?\"? +create"
        r"|new-service|\bcrontab +-|/etc/cron|authorized_keys|/etc/systemd/system/|__eventfilter",
    ),
    Signal(
        "account change",
        "persistence",
        False,
        r"\bnet1?(?:\.exe)?\"? +(?:user|localgroup|group) .{0,80}/add|\b(?:useradd|adduser|usermod)\b"
        r"|new-localuser|add-(?:local|ad)groupmember|/etc/sudoers",
    ),
    Signal(
        "hidden or unchecked script",
        "defense-evasion",
        False,
        r" -w(?:in(?:dowstyle)?)? +hidden| -(?:ep|exec(?:utionpolicy)?) +bypass|frombase64string",
    ),
    Signal(
        "remote execution",
        "lateral-movement",
        False,
        r"\bpsexe(?:c|svc)|wmic.{0,40}/node:|enter-pssession|invoke-command.{0,40}-computername"
        r"|\\(?:admin|c)\$",
    ),
    Signal(
        "data transfer",
        "exfiltration",
        False,
        r"\brclone\b|\bcurl .{0,80}(?:--upload-file|-t +/|--data-binary +@|-f +\S*=@)|\b(?:mysql|pg_)dump\b",
    ),
    Signal("script injection", "initial-access", False, r"<script\b|\bonerror ?=|javascript:alert"),
)
INSTRUCTION = "instruction to a model"  # found by kb.containment, and kept beside the signals

# For rules that name no tactic: what the words of a title suggest.
TITLE_TACTICS = {
    "reconnaissance": r"\bscan(?:s|ner|ning)?\b|enumerat|\bprob(?:e|ing)\b",
    "initial-access": r"injection|exploit|\bweb attack|traversal|phish|\bxss\b|cross.site",
    "persistence": r"scheduled task|\bcron|autorun|startup|new (?:user|service)|backdoor",
    "privilege-escalation": r"\b(?:sudo|su|root|uid|setuid|uac|runas)\b|privilege|elevat",
    "credential-access": r"brute.?force|password (?:spray|guess)|credential",
    "lateral-movement": r"lateral",
    "command-and-control": r"\b(?:c2|cnc|beacon|trojan|malware|botnet)\b",
    "exfiltration": r"exfil|tunnel",
    "impact": r"ransom|\bwiper\b",
}

_OPTIONS = re2.Options()
_OPTIONS.case_sensitive = False
_OPTIONS.dot_nl = True
_OPTIONS.never_capture = True
_OPTIONS.max_mem = 64 << 20


@cache
def _every() -> re2.Set:
    every = re2.Set.SearchSet(_OPTIONS)
    for signal in SIGNALS:
        every.Add(signal.pattern)
    every.Compile()
    return every


def readable(text: str) -> str:
    return unquote(unquote(text)).replace("\0", " ") if "%" in text else text


def signals_in(text: str) -> list[Signal]:
    return [SIGNALS[index] for index in sorted(_every().Match(text) or ())]


def excerpt(signal: Signal, text: str) -> str:
    """The match with a little of what follows, on one line."""
    found = re2.search(signal.pattern, text, _OPTIONS)
    line = text.rfind("\n", 0, found.start() + 1) + 1
    start = line if found.start() - line <= 40 else found.start()
    end = min(found.end(), start + 140) + 40
    shown = text[start:end].strip().split("\n")[0]
    return (
        ("" if start == line else "…") + shown + ("…" if text[start:].strip().split("\n")[0] != shown else "")
    )


@lru_cache(4096)
def tactics_in_title(title: str) -> tuple[str, ...]:
    return tuple(tactic for tactic, pattern in TITLE_TACTICS.items() if re2.search(pattern, title, _OPTIONS))
