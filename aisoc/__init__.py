"""The project: settings, routes, the Celery app, the command line and tenancy."""
