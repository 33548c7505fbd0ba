from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.tenancy.api import ApiList, ApiView
from aisoc.tenancy.models import Role
from triage.models.notifications import Destination, Message
from triage.services.notifications import destinations


class DestinationSerializer(serializers.ModelSerializer):
    id = serializers.CharField(read_only=True)
    status = serializers.CharField(read_only=True)
    url = serializers.CharField(write_only=True, required=False)
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False)

    class Meta:
        model = Destination
        fields = ["id", "kind", *destinations.DestinationForm.Meta.fields, "status", "sent_at", "error"]
        read_only_fields = ["sent_at", "error"]
        extra_kwargs = {"host": {"required": False}}


class NewDestinationSerializer(DestinationSerializer):
    signing_secret = serializers.CharField(read_only=True, help_text="A webhook's. Never shown again.")

    class Meta(DestinationSerializer.Meta):
        fields = [*DestinationSerializer.Meta.fields, "signing_secret"]


class MessageSerializer(serializers.ModelSerializer):
    id = serializers.CharField(source="uid")
    destination = serializers.CharField(source="destination_id")
    case = serializers.CharField(source="case_id", allow_null=True)

    class Meta:
        model = Message
        exclude = ["tenant", "uid"]


class RetriedSerializer(serializers.Serializer):
    messages = serializers.IntegerField()


def _given(request: Request, partial: bool) -> dict[str, Any]:
    # Partial in any case, or a form-encoded request would turn off the boxes that it leaves out.
    given = DestinationSerializer(data=request.data, partial=True)
    given.is_valid(raise_exception=True)
    if not partial and "kind" not in given.validated_data:
        raise serializers.ValidationError({"kind": ["This field is required."]})
    return dict(given.validated_data)


def _save(view: ApiView, destination: Destination, given: dict[str, Any]) -> dict[str, Any]:
    form = destinations.DestinationForm.changing(destination, given)
    if given.get("kind", destination.kind) != destination.kind:
        raise serializers.ValidationError({"kind": ["It cannot be changed. Add another destination."]})
    if not form.is_valid():
        raise serializers.ValidationError(form.by_field)
    saved, secret = destinations.save(view.caller, form)
    return {**DestinationSerializer(saved).data, **({"signing_secret": secret} if secret else {})}


class Destinations(ApiList):
    """Where messages go."""

    role = Role.ADMIN
    queryset = Destination.objects.order_by("name")
    serializer_class = DestinationSerializer

    @extend_schema(responses={201: NewDestinationSerializer})
    def post(self, request: Request) -> Response:
        given = _given(request, partial=False)
        return Response(_save(self, Destination(tenant=self.caller.tenant, kind=given["kind"]), given), 201)


class OneDestination(ApiView):
    @extend_schema(responses=DestinationSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(DestinationSerializer(self.caller.access(Destination, pk)).data)

    @extend_schema(request=DestinationSerializer, responses=DestinationSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        return Response(_save(self, self.caller.access(Destination, pk), _given(request, partial=True)))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Removes it with its messages."""
        destinations.remove(self.caller, self.caller.access(Destination, pk))
        return Response(status=204)


class TryOut(ApiView):
    @extend_schema(request=None, responses=MessageSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Sends a test message at once. Its `status` and `error` say how that went."""
        message = destinations.send_test(self.caller, self.caller.access(Destination, pk))
        return Response(MessageSerializer(message).data)


class Retry(ApiView):
    @extend_schema(request=None, responses=RetriedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Makes every message that was tried in vain due now."""
        return Response({"messages": destinations.retry(self.caller, self.caller.access(Destination, pk))})


class Messages(ApiList):
    """The outbox, newest first."""

    role = Role.ADMIN
    queryset = Message.objects.order_by("-pk")
    serializer_class = MessageSerializer
    filterset_fields = ["status", "event"]


urlpatterns = [
    path("destinations", Destinations.as_view(), name="api-destinations"),
    path("destinations/<int:pk>", OneDestination.as_view(), name="api-destination"),
    path("destinations/<int:pk>/test", TryOut.as_view(), name="api-destination-test"),
    path("destinations/<int:pk>/retry", Retry.as_view(), name="api-destination-retry"),
    path("messages", Messages.as_view(), name="api-messages"),
]
