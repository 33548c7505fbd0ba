"""Runbooks."""

from aisoc.settings import env

AISOC_TRIAGE_KB_ENABLED = env.flag("AISOC_TRIAGE_KB_ENABLED", True)
AISOC_TRIAGE_KB_TOP_K = env.integer("AISOC_TRIAGE_KB_TOP_K", 3)
AISOC_KB_MAX_FILE_MB = env.integer("AISOC_KB_MAX_FILE_MB", 25, least=1)
AISOC_KB_MAX_UNPACKED_MB = env.integer("AISOC_KB_MAX_UNPACKED_MB", 100, least=1)

DATA_UPLOAD_MAX_NUMBER_FILES = 500  # a folder of runbooks, with its images
