"""Benchmarks. Each module has `add_arguments(parser)` and `run(options) -> dict`."""

BENCHES = {
    "verdicts": "counted verdicts on labelled files, each with tables counted without its estate",
}
DEFAULT = "strategies"
