"""aisoc as a read-only MCP server: stateless streamable HTTP, under the rights of the request's token."""

from typing import Any

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from aisoc.tenancy.api import ApiView
from aisoc.tenancy.models import Role


class Mcp(ApiView):
    role = Role.ANALYST

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client that asks for an event stream must hear 405, not 406."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> HttpResponse:
        """One JSON-RPC message of the Model Context Protocol."""
        from triage.api.mcp import protocol  # the SDK is slow to import

        origin = request.headers.get("Origin")
        if origin and origin.partition("://")[2] != request.get_host():
            raise PermissionDenied("Pages of other sites may not call this server.")
        return protocol.answer(request, self.caller)


urlpatterns = [path("mcp", Mcp.as_view(), name="api-mcp")]
