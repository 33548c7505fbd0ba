from django.conf import settings
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    """In rising order: each role may do what those before it may."""

    SENSOR = "sensor"
    ANALYST = "analyst"
    LEAD = "lead"
    ADMIN = "admin"

    def covers(self, other: "Role") -> bool:
        return _RANKS[self] >= _RANKS[other]


_RANKS = {role: rank for rank, role in enumerate(Role)}


class Tenant(models.Model):
    name = models.SlugField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Owned(models.Model):
    """A row that belongs to one tenant. Every query on it names the tenant."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")

    class Meta:
        abstract = True


class OwnedInBulk(Owned):
    """For a table of many rows, whose other indexes make one on the tenant alone a waste."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        abstract = True


class Member(Owned):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_role_a_tenant")]


class Preference(models.Model):
    """How one user likes pages shown, in every tenant."""

    class Theme(models.TextChoices):
        SYSTEM = "", "Follow the system"
        LIGHT = "light"
        DARK = "dark"

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="preference")
    time_zone = models.CharField(max_length=64, default="UTC")
    theme = models.CharField(max_length=8, choices=Theme, blank=True)


class Identity(models.Model):
    """Who an account is at the single sign-on provider."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=400)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]


class Guess(models.Model):
    """A recent wrong password. In the database, so that all servers count together and restarts keep it."""

    name = models.CharField(max_length=64, db_index=True)  # a keyed hash of the username
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(db_index=True)


class Submission(models.Model):
    """A form that was just sent, and its answer. Kept here, as a second click may reach another server."""

    digest = models.CharField(max_length=64, primary_key=True)
    at = models.DateTimeField(auto_now_add=True)
    location = models.TextField(blank=True)  # empty until it has been answered
    messages = models.JSONField(default=list)


class Token(Owned):
    """An API credential. Only its hash is kept."""

    name = models.CharField(max_length=100)
    role = models.CharField(max_length=16, choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class Change(Owned):
    """The audit log: who changed what. Written in the change's own transaction."""

    at = models.DateTimeField(auto_now_add=True)
    who = models.CharField(max_length=200)
    action = models.CharField(max_length=64)
    target = models.TextField()
    detail = models.JSONField(default=dict)
