"""Probes: read-only questions to the evidence."""
