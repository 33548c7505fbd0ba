from django.http import Http404, HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.tenancy.api import ApiList, ApiView
from aisoc.tenancy.models import Role
from triage.api.evaluations import EvaluationSerializer
from triage.evaluation.replay import export, requests
from triage.models.evaluations import Replay


class ReplayAskedSerializer(serializers.Serializer):
    split = serializers.CharField(
        required=False, allow_blank=True, help_text="A time, or a share such as 70%."
    )
    unfrozen = serializers.BooleanField(required=False, help_text="Use today's knowledge.")
    alerts = serializers.FileField(required=False, help_text="With `labels`, in a multipart form.")
    labels = serializers.FileField(required=False)


class ReplaySerializer(EvaluationSerializer):
    file_name = serializers.CharField()
    frozen = serializers.BooleanField()
    report = serializers.JSONField(allow_null=True, help_text="As `aisoc replay --json` prints it.")


class Replays(ApiList):
    role = Role.LEAD
    queryset = Replay.objects.order_by("-pk")
    serializer_class = ReplaySerializer

    @extend_schema(request=ReplayAskedSerializer, responses={202: ReplaySerializer})
    def post(self, request: Request) -> Response:
        """Starts a replay in the background: of a labelled file, or else against the analysts' decisions."""
        asked = ReplayAskedSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        try:
            replay = requests.request(self.caller, **asked.validated_data)
        except requests.BadRequest as error:
            raise serializers.ValidationError({error.field: [str(error)]}) from error
        return Response(ReplaySerializer(replay).data, 202)


class OneReplay(ApiView):
    role = Role.LEAD

    @extend_schema(responses=ReplaySerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(ReplaySerializer(self.caller.access(Replay, pk)).data)


class ReplayMarkdown(ApiView):
    role = Role.LEAD

    @extend_schema(responses={(200, "text/markdown"): str})
    def get(self, request: Request, pk: int) -> HttpResponse:
        if (report := self.caller.access(Replay, pk).report) is None:
            raise Http404("This replay has no report.")
        return HttpResponse(export.markdown(report), "text/markdown; charset=utf-8")


urlpatterns = [
    path("replays", Replays.as_view()),
    path("replays/<int:pk>", OneReplay.as_view()),
    path("replays/<int:pk>/markdown", ReplayMarkdown.as_view()),
]
