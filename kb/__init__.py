"""What the organisation knows: runbooks, memory, priors and skills."""
