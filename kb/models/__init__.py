from kb.models.memory import Revision, Statement
from kb.models.runbooks import Chunk, Document, Kind, Version

__all__ = ["Chunk", "Document", "Kind", "Revision", "Statement", "Version"]
