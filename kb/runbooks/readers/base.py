from dataclasses import dataclass


class Unreadable(Exception):
    """A document that cannot be taken in. The message gives the cause and, if there is one, the remedy."""


@dataclass(frozen=True)
class Content:
    markdown: str
    title: str = ""  # from the file's own properties; one that the text states wins
