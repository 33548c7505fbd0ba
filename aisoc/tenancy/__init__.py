"""Tenants, roles, tokens and the audit log."""
