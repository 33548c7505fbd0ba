from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode

from triage.engine.words import clip
from triage.models import Feedback

register = template.Library()


@register.simple_tag
def entity_link(kind: str, value: str) -> str:
    """With no kind, the page covers every kind that has this value."""
    query = urlencode({"kind": kind, "value": value})
    return format_html('<a href="{}?{}">{}</a>', reverse("entity"), query, clip(value, 80))


@register.simple_tag
def benign_reasons() -> list[str]:
    return [code for code in Feedback.Reason.values if code != Feedback.Reason.CONFIRMED_ATTACK]
