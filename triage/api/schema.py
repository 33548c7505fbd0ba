from functools import cache
from typing import Any

from django.urls import path
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request
from rest_framework.response import Response

RENDERERS = [OpenApiJsonRenderer2, OpenApiJsonRenderer, OpenApiYamlRenderer]


@cache
def described() -> dict[str, Any]:
    """Made once: it takes a second, and anyone may ask for it."""
    return SchemaGenerator().get_schema(public=True)


class Schema(SpectacularAPIView):
    renderer_classes = RENDERERS

    def _get_schema_response(self, request: Request) -> Response:
        return Response(described())


urlpatterns = [path("schema", Schema.as_view(), name="api-schema")]
