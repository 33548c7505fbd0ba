"""How large a request's body may be."""

import re

from django.conf import settings

SIGN_IN_BYTES = 64 << 10
STRANGER_BYTES = 1 << 20  # `aisoc serve` takes no more before it has seen a good credential
FORM_OVERHEAD = 1 << 20  # so that a file of the largest size fits with its form around it
# These hand their body to a reader, a piece at a time. Any other body but a file is held in memory.
STREAMED = re.compile(r"/api/v1/(alerts|events|webhook|backfill|estate/\w+)")


def too_large(path: str, content_type: str, size: int) -> str:
    """Why a body of this size is refused, or nothing."""
    files = content_type.lower().startswith("multipart/form-data")
    if path.startswith("/sign-") and size > SIGN_IN_BYTES:
        return f"This form takes at most {SIGN_IN_BYTES >> 10} KB."
    if size > (settings.AISOC_MAX_POST_MB << 20) + FORM_OVERHEAD * files:
        return f"The body is over {settings.AISOC_MAX_POST_MB} MB (AISOC_MAX_POST_MB). Send it in parts."
    most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if size > most and not files and not STREAMED.fullmatch(path):
        return f"The body is over {most >> 20} MB. Send it in parts, or as a file."
    return ""
