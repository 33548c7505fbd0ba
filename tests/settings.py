"""The product's settings, kept away from the developer's own data and model."""

import os
import tempfile

os.environ["AISOC_HOME"] = tempfile.mkdtemp(prefix="aisoc-tests-")
os.environ["AISOC_MODEL"] = "none"
os.environ.pop("REDIS_URL", None)

from aisoc.settings import *  # noqa: F403
from aisoc.settings import AISOC_HOME, DATABASES

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads and other processes can share it.
    DATABASES["default"]["TEST"] = {"NAME": str(AISOC_HOME / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
