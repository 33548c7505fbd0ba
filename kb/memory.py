"""What each reason code makes the organisation remember."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

MOST_TEXT = 400


@dataclass(frozen=True)
class Code:
    says: str  # completes a sentence whose subject is the thing in scope
    scopes: tuple[str, ...]  # the first that the episode has is the default
    days: int
    needed: int  # analysts who must concur
    side: Literal["benign", "attack", ""] = "benign"
    any_rule: bool = False  # from its address, it explains rules that nobody has judged yet

    @property
    def life(self) -> timedelta:
        return timedelta(days=self.days)

    def sentence(self, scope: str, label: str) -> str:
        return f"The {scope} “{label}” {self.says}."


CODES = {
    "known_admin_tool": Code("is tied to a known admin tool", ("process", "user", "host"), 180, 2),
    "approved_pentest": Code(
        "is part of an approved penetration test", ("address", "user", "host"), 7, 2, any_rule=True
    ),
    "expected_service_account": Code("does a service account's expected work", ("user", "host"), 90, 2),
    "known_scanner": Code("is tied to a known scanner", ("address", "host"), 90, 2, any_rule=True),
    "business_application": Code("runs a business application", ("process", "host"), 180, 2),
    "bad_detection_logic": Code("fires on harmless activity", ("rule",), 30, 3),
    "missing_context": Code("was misjudged for lack of context", ("host", "rule"), 30, 1, side=""),
    "confirmed_attack": Code(
        "was involved in a confirmed attack", ("address", "user", "host", "process"), 14, 1, side="attack"
    ),
}
