"""The library of runbooks: reading, chunking, versions and search."""
