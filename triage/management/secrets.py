"""Values that do not belong among a command's arguments, which every user of the machine can see."""

import sys
from getpass import getpass


def read_secret(prompt: str) -> str:
    return getpass(f"{prompt}: ") if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n")
