"""MITRE ATT&CK Enterprise: the tactics in order, and the techniques that serve each."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from triage.formats.records import Alert
from triage.formats.values import leaves

# Tactic: its id, and the numbers of its techniques. A sub-technique takes its parent's tactics.
_TABLE = {
    "reconnaissance": ("TA0043", "1589 1590 1591 1592 1593 1594 1595 1596 1597 1598"),
    "resource-development": ("TA0042", "1583 1584 1585 1586 1587 1588 1608 1650"),
    "initial-access": ("TA0001", "1078 1091 1133 1189 1190 1195 1199 1200 1566 1659"),
    "execution": ("TA0002", "1047 1053 1059 1072 1106 1129 1203 1204 1559 1569 1609 1610 1648 1651"),
    "persistence": (
        "TA0003",
        "1037 1053 1078 1098 1133 1136 1137 1176 1197 1205 1505 1525 1542 1543 1546 1547 1554 1556 1574 1653",
    ),
    "privilege-escalation": (
        "TA0004",
        "1037 1053 1055 1068 1078 1098 1134 1484 1543 1546 1547 1548 1574 1611",
    ),
    "defense-evasion": (
        "TA0005",
        "1006 1014 1027 1036 1055 1070 1078 1112 1127 1134 1140 1197 1202 1205 1207 1211 1216 1218 1220 "
        "1221 1222 1480 1484 1497 1535 1542 1548 1550 1553 1556 1562 1564 1574 1578 1599 1600 1601 1610 "
        "1612 1620 1622 1647 1656",
    ),
    "credential-access": (
        "TA0006",
        "1003 1040 1056 1110 1111 1187 1212 1528 1539 1552 1555 1556 1557 1558 1606 1621 1649",
    ),
    "discovery": (
        "TA0007",
        "1007 1010 1012 1016 1018 1033 1040 1046 1049 1057 1069 1082 1083 1087 1120 1124 1135 1201 1217 "
        "1482 1497 1518 1526 1538 1580 1613 1614 1615 1619 1622 1652 1654",
    ),
    "lateral-movement": ("TA0008", "1021 1072 1080 1091 1210 1534 1550 1563 1570"),
    "collection": (
        "TA0009",
        "1005 1025 1039 1056 1074 1113 1114 1115 1119 1123 1125 1185 1213 1530 1557 1560 1602",
    ),
    "command-and-control": (
        "TA0011",
        "1001 1008 1071 1090 1092 1095 1102 1104 1105 1132 1205 1219 1568 1571 1572 1573 1659 1665",
    ),
    "exfiltration": ("TA0010", "1011 1020 1029 1030 1041 1048 1052 1537 1567"),
    "impact": ("TA0040", "1485 1486 1489 1490 1491 1495 1496 1498 1499 1529 1531 1561 1565 1657"),
}

TACTICS = tuple(_TABLE)  # in the order of an intrusion
TECHNIQUE = re.compile(r"(?<![A-Za-z0-9])[Tt](1\d{3})(?:[._/](\d{3}))?(?!\d)")
_SPELLINGS = {name.replace("-", ""): name for name in TACTICS}
_SPELLINGS |= {number.lower(): name for name, (number, _) in _TABLE.items()}
_SPELLINGS |= {"preattack": "reconnaissance", "defenceevasion": "defense-evasion"}
_TACTIC = re.compile("|".join(_SPELLINGS))


def tactics_of(techniques: Iterable[str]) -> list[str]:
    numbers = {technique[1:5] for technique in techniques}
    return [name for name, (_, members) in _TABLE.items() if numbers.intersection(members.split())]


def tag(alert: Alert, techniques: Any, tactics: Any = None) -> None:
    """Set the alert's techniques and tactics from fields that name them in any spelling."""
    if techniques or tactics:
        found = _named(_flat(techniques), _flat(tactics))
        alert.techniques, alert.tactics = list(found[0]), list(found[1])


def _flat(value: Any) -> str:
    try:
        return ",".join(value)[:4000] if type(value) is list else ",".join(leaves(value))[:4000]
    except TypeError:
        return ",".join(leaves(value))[:4000]


@lru_cache(maxsize=2048)
def _named(techniques: str, tactics: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    ids = tuple(dict.fromkeys(f"T{a}.{b}" if b else f"T{a}" for a, b in TECHNIQUE.findall(techniques)))
    names = {_SPELLINGS[word] for word in _TACTIC.findall(re.sub(r"[-_ ]", "", tactics.lower()))}
    return ids, tuple([name for name in TACTICS if name in names] or tactics_of(ids))
