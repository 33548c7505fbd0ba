from dataclasses import dataclass


class Unreadable(Exception):
    """A document that cannot be taken in. The message gives the cause and, if there is one, the remedy."""


@dataclass(frozen=True)
class Content:
    markdown: str
    title: str = ""  # if the format marks one; else it comes from the Markdown or the file's name
