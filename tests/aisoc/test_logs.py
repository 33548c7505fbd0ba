import json
import logging
import sys

from aisoc.logs import JsonFormatter, TextFormatter

FORGED = 'x\n2026-01-01 ERROR forged \x1b[2J "quoted" \udc80'


def failure():
    try:
        raise ValueError(FORGED)
    except ValueError:
        return logging.LogRecord("triage", logging.ERROR, "", 0, "about %s", (FORGED,), sys.exc_info())


def test_a_json_line_is_one_line_whatever_it_quotes():
    [line] = JsonFormatter().format(failure()).encode().splitlines()
    entry = json.loads(line)
    assert (entry["level"], entry["message"]) == ("error", f"about {FORGED}")
    assert entry["exception"].startswith("Traceback")


def test_quoted_text_cannot_start_a_line_or_drive_the_terminal():
    _, *rest = lines = TextFormatter().format(failure()).split("\n")
    assert rest and all(line.startswith("    ") for line in rest)
    assert all(line.isprintable() for line in lines)
