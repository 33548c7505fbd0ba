"""Alerts in, cases out."""
