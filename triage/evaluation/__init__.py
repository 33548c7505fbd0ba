"""Replay, metrics and benchmarks: the only code that sees labels."""
