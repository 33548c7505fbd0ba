"""The ledger, the controller, the roles and the gate. No Django and no network."""
