"""The hot path as batched SQL: ingest, the cheap probes and ledger writes."""
