"""Scripts that run beside a sensor, and so use the standard library alone."""
