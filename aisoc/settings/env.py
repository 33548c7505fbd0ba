"""Typed reads of the environment, whose errors name the variable."""

import os

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def words(name: str, default: str = "") -> list[str]:
    return text(name, default).replace(",", " ").split()


def choice(name: str, default: str, *others: str) -> str:
    value = text(name, default).lower()
    if value not in (default, *others):
        raise ImproperlyConfigured(f"{name} is {value!r}; use one of {', '.join((default, *others))}")
    return value


def flag(name: str, default: bool) -> bool:
    on, off = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
    return choice(name, *(on + off if default else off + on)) in on


def number(name: str, default: float, least: float = 0) -> float:
    raw = text(name, str(default))
    try:
        if least <= float(raw) < float("inf"):
            return float(raw)
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} is {raw!r}; use a number of {least:g} or more")


def integer(name: str, default: int, least: int = 0) -> int:
    value = number(name, default, least)
    if not value.is_integer():
        raise ImproperlyConfigured(f"{name} is {value:g}; use a whole number")
    return int(value)
