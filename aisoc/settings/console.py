"""How soon a case should have an analyst's verdict."""

from aisoc.settings import env

AISOC_TARGET_MINUTES = {
    "escalate": env.integer("AISOC_TARGET_ESCALATE_MINUTES", 60, least=1),
    "review": env.integer("AISOC_TARGET_REVIEW_MINUTES", 1440, least=1),
}
