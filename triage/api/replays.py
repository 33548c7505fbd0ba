from django.http import HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.tenancy.api import ApiList, ApiView
from aisoc.tenancy.checking import Conflict, valid
from aisoc.tenancy.models import Role
from triage.api.evaluations import EvaluationSerializer
from triage.evaluation.replay import export, requests
from triage.models.evaluations import Replay


class ReplayAskedSerializer(serializers.Serializer):
    split = serializers.CharField(
        required=False, allow_blank=True, help_text="A time, or a share such as 70%."
    )
    unfrozen = serializers.BooleanField(required=False, help_text="Use today's knowledge.")


WORDS = serializers.BooleanField.TRUE_VALUES | serializers.BooleanField.FALSE_VALUES


@extend_schema_field(
    {"type": "string", "enum": ["", *sorted(word for word in WORDS if isinstance(word, str))]}
)
class Tick(serializers.BooleanField):
    """A form has no booleans, only words for them."""


class ReplayUploadSerializer(ReplayAskedSerializer):
    unfrozen = Tick(required=False, help_text="Use today's knowledge.")
    alerts = serializers.FileField(required=False, allow_empty_file=True, help_text="With `labels`.")
    labels = serializers.FileField(required=False, allow_empty_file=True)


class ReplaySerializer(EvaluationSerializer):
    file_name = serializers.CharField()
    frozen = serializers.BooleanField()
    report = serializers.JSONField(allow_null=True, help_text="As `aisoc replay --json` prints it.")


class Replays(ApiList):
    role = Role.LEAD
    queryset = Replay.objects.order_by("-pk")
    serializer_class = ReplaySerializer
    body_is_optional = True

    @extend_schema(
        request={"application/json": ReplayAskedSerializer, "multipart/form-data": ReplayUploadSerializer},
        responses={202: ReplaySerializer},
    )
    def post(self, request: Request) -> Response:
        """Starts a replay in the background: of a labelled file, or else against the analysts' decisions."""
        # Django takes a broken form for an empty one, which would start the wrong kind of replay.
        if request.content_type.startswith("multipart/") and not request.data:
            raise Conflict("No field of the form could be read.")
        asked = valid(ReplayUploadSerializer if request.FILES else ReplayAskedSerializer, request.data)
        try:
            replay = requests.request(self.caller, **asked)
        except requests.BadRequest as error:
            raise Conflict({error.field: [str(error)]}) from error
        return Response(ReplaySerializer(replay).data, 202)


class OneReplay(ApiView):
    role = Role.LEAD

    @extend_schema(responses=ReplaySerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(ReplaySerializer(self.caller.access(Replay, pk)).data)


class ReplayMarkdown(ApiView):
    role = Role.LEAD

    @extend_schema(responses={(200, "text/markdown"): str, 409: None})
    def get(self, request: Request, pk: int) -> HttpResponse:
        if (report := self.caller.access(Replay, pk).report) is None:
            raise Conflict("This replay has no report: it failed, or is not done yet.")
        return HttpResponse(export.markdown(report), "text/markdown; charset=utf-8")


urlpatterns = [
    path("replays", Replays.as_view()),
    path("replays/<int:pk>", OneReplay.as_view()),
    path("replays/<int:pk>/markdown", ReplayMarkdown.as_view()),
]
