"""The `aisoc` command, which is also `manage.py`."""

import gc
import os
import signal
import sys
from difflib import get_close_matches
from io import TextIOWrapper
from typing import NoReturn

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import DatabaseError, IntegrityError, InterfaceError

from aisoc import outage, version

OWN_PACKAGES = ("aisoc", "kb", "triage")


def main() -> None:
    gc.set_threshold(200_000, 2)  # most of a batch's objects are freed with it, and need never be walked
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "aisoc.settings")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # JSON is UTF-8 in any locale
    try:
        try:
            _run(sys.argv[1:])
        finally:
            gc.freeze()  # or Python would walk all that the command has kept, on its way out
            sys.stdout.flush()  # here, where a closed pipe or a full disk can still be handled
    except BrokenPipeError:
        _stop(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        _stop(128 + signal.SIGINT)
    except ImproperlyConfigured as error:
        _stop(2, str(error))
    except IntegrityError:
        raise  # a fault of ours, whose traceback is wanted
    except (DatabaseError, InterfaceError) as error:
        why = outage.cause(error) or "The database failed."
        _stop(1, f"{why[:-1]} ({outage.first_line(error)}). `aisoc doctor` says what to do.")
    except OSError as error:
        _stop(1, str(error))


def _run(arguments: list[str]) -> None:
    name = arguments[0] if arguments else "help"
    if name in ("--version", "version"):
        print("aisoc", version())
        return
    _set_up()
    gc.freeze()  # what is imported stays, so no later collection need walk it
    if name in ("help", "--help", "-h"):
        if arguments[1:]:
            _run([*arguments[1:], "--help"])
        else:
            print(_overview())
    elif name in get_commands():
        execute_from_command_line(["aisoc", *arguments])
    else:
        guess = "".join(f" Did you mean {match}?" for match in get_close_matches(name, _own_commands(), 1))
        _stop(2, f"there is no command {name!r}.{guess} `aisoc help` lists them.")


def _set_up() -> None:
    from dj_database_url import ParseError, UnknownSchemeError

    try:
        django.setup()
    except (ParseError, UnknownSchemeError) as error:  # not quoted: the URL holds a password
        raise ImproperlyConfigured(
            "DATABASE_URL cannot be read; use postgres://USER:PASSWORD@HOST:PORT/NAME, percent-encoded"
        ) from error
    except OSError as error:
        raise ImproperlyConfigured(f"{error}; set AISOC_HOME to a folder that you may write to") from error


def _own_commands() -> dict[str, str]:
    return {name: app for name, app in sorted(get_commands().items()) if app.split(".")[0] in OWN_PACKAGES}


def _overview() -> str:
    lines = ["usage: aisoc COMMAND [--tenant NAME] ...", ""]
    for name, app in _own_commands().items():
        summary = load_command_class(app, name).help.strip().partition("\n")[0]
        lines.append(f"  {name:<12} {summary}")
    lines += ["", "`aisoc help COMMAND` tells more. Django's own commands, such as `check`, work too."]
    return "\n".join(lines)


def _stop(status: int, message: str = "") -> NoReturn:
    if message:
        print(f"aisoc: {message}", file=sys.stderr)
    # Python flushes once more on its way out, which would fail again, and loudly.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
