"""The fields that signals read, made from an alert's own."""

import re
from typing import Protocol
from urllib.parse import unquote

FIELDS = {
    "title": "the rule's title and the vendor's",
    "operation": "the vendor's word for what was done, or else the titles; and a Windows event's id",
    "details": "the operation's parameters",
    "process": "the program's file name",
    "path": "the program's full path",
    "parent": "the file name of the program that started it",
    "parent_command": "that program's command line",
    "command": "the command line and what it decodes to",
    "text": "the command, the details, and a script or log line that is no web request",
    "request": "a URL, user agent or log line, unquoted",
    "target": "the file, registry key, process or name acted on",
    "user": "the account",
    "client": "the user agent or application",
    "facts": "`failed`, and `self` when the account acted on itself",
}

# A field this long may have been cut by its reader.
CUT_DETAIL = 1000
CUT_DETAILS = 7000
CUT_TEXT = 4000
CUT_COMMAND = 32767

_FACTS = (("", "self"), ("failed", "failed\nself"))
_METHOD = re.compile(r"\b(?:GET|POST|HEAD|PUT|DELETE|OPTIONS|PATCH|PROPFIND|TRACE) (?:/|https?:)")
_BLANKS = re.compile(r"[ \t]+")
_BACKSLASHES = re.compile(r"\\+")
_JSON_ESCAPE = re.compile(r"\\(u00[2-7][0-9a-fA-F]|.)")
_JSON_LETTERS = {"n": "\n", "r": "\n", "t": " "}
_JSON_PARAMETER = re.compile(r'"name": ?"([\w.]{1,80})", ?"(?:new)?value": ?"', re.IGNORECASE)
_EVENT_ID = re.compile(r"^EventID=(\d+)$", re.MULTILINE)
_RECEIVER = re.compile(r"^(?:[\w.]*\.)?(?:username|rolename|targetuser|member)=(?:\w+:)?(.*)", re.MULTILINE)


class Content(Protocol):
    """What signals need of an alert."""

    rule: str
    original: str
    title: str | None
    sensor: str | None
    operation: str | None
    details: str | None
    posture: str | None
    user: str | None
    client: str | None
    process: str | None
    path: str | None
    parent: str | None
    parent_command_line: str | None
    command_line: str | None
    decoded: str | None
    target: str | None
    message: str | None
    succeeded: bool | None


def readable(text: str) -> str:
    return unquote(unquote(text)).replace("\0", " ") if "%" in text else text


def fields_of(alert: Content) -> dict[str, str]:
    title = _lines(alert.rule, alert.title) if alert.title else alert.rule
    message, details = alert.message or "", alert.details or ""
    command = _lines(alert.command_line, alert.decoded) if alert.decoded else alert.command_line or ""
    whole = _unescaped(alert.original) if _was_cut(alert) else ""  # or padding would hide a signal
    if len(alert.command_line or "") >= CUT_COMMAND:
        command = _lines(command, whole)
    # A command in a request is what a visitor asked for, not what ran.
    asked = not command and _is_request(alert.target, message)
    logged = "" if asked else message.replace(alert.rule, "")  # a quoted title is still only a title
    ran = bool(command) or _is_script(alert)
    operation = alert.operation or title
    return {
        "title": title,
        "operation": _lines(operation, *_EVENT_ID.findall(details)) if "EventID=" in details else operation,
        "details": _lines(details, whole) if details and whole else details,
        "process": alert.process or "",
        "path": alert.path or "",
        "parent": alert.parent or "",
        "parent_command": _plain(alert.parent_command_line) if alert.parent_command_line else "",
        "command": command and _plain(command),
        "text": _plain(_lines(command, logged, details, whole)),
        "request": readable(_lines(alert.target, alert.client, *(() if ran else (message, whole)))),
        "target": "" if asked else alert.target or "",
        "user": alert.user or "",
        "client": alert.client or "",
        "facts": _FACTS[alert.succeeded is False][_on_itself(alert)],
    }


def fields_of_text(text: str) -> dict[str, str]:
    plain = _plain(text)
    return {"command": plain, "text": plain, "request": readable(text)}


def _lines(*texts: str | None) -> str:
    return "\n".join(filter(None, texts))


def _plain(command: str) -> str:
    """Without the quotes, escapes and spacing that a shell ignores, and that would split a word."""
    command = (
        command.replace('\\"', "").replace('"', "").replace("^", "").replace("`", "").replace("\r", "\n")
    )
    return _BLANKS.sub(" ", command) if "  " in command or "\t" in command else command


def _is_request(target: str | None, message: str) -> bool:
    return bool(target and target.startswith(("/", "http")) and target in message and _METHOD.search(message))


def _is_script(alert: Content) -> bool:
    return "powershell" in f"{alert.sensor} {alert.process} {alert.rule}".lower()


def _on_itself(alert: Content) -> bool:
    if not alert.user or not alert.details:
        return False
    return alert.user.lower().rpartition("/")[2] in _RECEIVER.findall(alert.details.lower())


def _was_cut(alert: Content) -> bool:
    if len(alert.original) <= CUT_DETAIL:
        return False
    details = alert.details or ""
    return (
        max(len(alert.command_line or ""), len(alert.decoded or "")) >= CUT_COMMAND
        or max(len(alert.message or ""), len(alert.target or "")) >= CUT_TEXT
        or len(details) >= CUT_DETAILS
        or (len(details) >= CUT_DETAIL and max(map(len, details.split("\n"))) >= CUT_DETAIL)
    )


def _unescaped(original: str) -> str:
    """A JSON record with a line for each value, so that no pattern runs from one into the next."""
    if not original.lstrip().startswith("{"):
        return original
    apart = _JSON_PARAMETER.sub(r"\n\1=", original).replace('", "', '"\n"').replace('","', '"\n"')
    return _BACKSLASHES.sub(r"\\", _JSON_ESCAPE.sub(_unescape, apart))


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _JSON_LETTERS.get(code, code)
