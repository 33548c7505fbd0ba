"""Questions about alerts, answered by a walk over their graph or by a model. It never sees the database."""
