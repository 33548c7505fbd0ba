"""What every API route shares: a bearer token, a required role, one tenant, and paging."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.exceptions import NotAuthenticated, Throttled, ValidationError
from rest_framework.generics import ListAPIView
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.views import APIView

from aisoc.tenancy import throttle
from aisoc.tenancy.access import Caller
from aisoc.tenancy.models import Role


class ApiView(APIView):
    """Gives its handlers `self.caller`, which is also `request.caller`."""

    role = Role.ADMIN  # so that forgetting to set it fails safe
    roles: dict[str, Role] = {}  # exceptions, by HTTP method
    body_is_optional = False
    permission_classes = []  # the default would have the schema call the token optional
    caller: Caller

    def check_permissions(self, request: Request) -> None:
        if not isinstance(request.auth, Caller):
            raise NotAuthenticated("Send the header `Authorization: Bearer TOKEN`.")
        self.caller = request._request.caller = request.auth  # type: ignore[attr-defined]
        if wait := throttle.rate.wait(self.caller.tenant.pk, self.caller.name):
            raise Throttled(wait, throttle.too_fast())
        method = "GET" if request.method == "HEAD" else request.method or ""
        self.caller.require(self.roles.get(method, self.role))
        for name, values in request.query_params.lists():
            if len(values) > 1:  # or all but the last would be dropped in silence
                raise ValidationError({name: ["Give it once."]})


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def get_page_size(self, request: Request) -> int:
        asked = request.query_params.get("page_size") or str(self.page_size)
        if not (asked.isascii() and asked.isdigit() and (asked := asked.lstrip("0"))):
            raise ValidationError({"page_size": ["Give a whole number from 1."]})
        return min(int(asked[:9]), self.max_page_size)

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        page, size = super().get_schema_operation_parameters(view)
        page["schema"]["minimum"] = size["schema"]["minimum"] = 1
        size["description"] = f"Results a page: {self.page_size}, and never over {self.max_page_size}."
        return [page, size]


class ApiList(ApiView, ListAPIView):
    """A paged list of `queryset`, narrowed to the caller's tenant and by `filterset_class`."""

    role = Role.ANALYST
    pagination_class = Pages

    def get_queryset(self) -> QuerySet[Any]:
        rows = super().get_queryset()
        if getattr(self, "swagger_fake_view", False):
            return rows.none()
        return rows.filter(tenant=self.caller.tenant)


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "aisoc.tenancy.tokens.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
