from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.tenancy.api import ApiView
from aisoc.tenancy.models import Role
from triage.models import Case, Episode, Feedback
from triage.services import feedback

OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True, "allow_blank": True}


class OpinionSerializer(serializers.Serializer):
    episode = serializers.CharField(**OPTIONAL, help_text="Give this or `case`.")
    case = serializers.CharField(**OPTIONAL)
    verdict = serializers.ChoiceField(Feedback.Verdict.values)
    reason = serializers.ChoiceField(Feedback.Reason.values, **OPTIONAL)
    note = serializers.CharField(**OPTIONAL, max_length=feedback.MOST_NOTE)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if bool(attrs.get("episode")) == bool(attrs.get("case")):
            raise serializers.ValidationError("Give either an episode or a case.")
        return attrs


class FeedbackSerializer(serializers.Serializer):
    id = serializers.CharField()
    episode = serializers.CharField(source="episode_id")
    investigation = serializers.CharField(source="investigation_id", allow_null=True)
    verdict = serializers.CharField()
    reason = serializers.CharField()
    note = serializers.CharField()
    author = serializers.CharField()
    known_at = serializers.DateTimeField()


class RecordedSerializer(serializers.Serializer):
    feedback = FeedbackSerializer(source="rows", many=True)
    case = serializers.CharField(source="case.pk", allow_null=True)
    status = serializers.CharField(source="case.status", allow_null=True)
    opened_case = serializers.CharField(source="opened.pk", allow_null=True)
    notice = serializers.CharField(source="earlier")


class GiveFeedback(ApiView):
    role = Role.ANALYST

    @extend_schema(request=OpinionSerializer, responses={201: RecordedSerializer})
    def post(self, request: Request) -> Response:
        """Records a verdict on an episode, or on each episode of a case, which resolves it unless unsure."""
        given = OpinionSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        data, caller = given.validated_data, self.caller
        try:
            opinion = feedback.Opinion(data["verdict"], data.get("reason") or "", data.get("note") or "")
            if data.get("case"):
                recorded = feedback.judge_case(caller, caller.access(Case, data["case"]), opinion)
            else:
                recorded = feedback.judge_episode(caller, caller.access(Episode, data["episode"]), opinion)
        except feedback.Refused as error:
            raise serializers.ValidationError({"detail": str(error)}) from error
        return Response(RecordedSerializer(recorded).data, status=201)


urlpatterns = [path("feedback", GiveFeedback.as_view(), name="api-feedback")]
