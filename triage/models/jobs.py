from django.db import models


class Job(models.Model):
    """When a periodic job or a queue last ran, and how it went. It belongs to no tenant."""

    name = models.CharField(max_length=64, unique=True)
    ran_at = models.DateTimeField()
    error = models.TextField(blank=True)
