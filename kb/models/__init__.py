from kb.models.runbooks import Chunk, Document, Kind, Version

__all__ = ["Chunk", "Document", "Kind", "Version"]
