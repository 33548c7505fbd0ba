from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.errors import Refused
from aisoc.tenancy.api import ApiList, ApiView
from aisoc.tenancy.checking import Conflict, Id, having, valid
from aisoc.tenancy.models import Role
from triage.casework import feedback, recording
from triage.learning import memory
from triage.models import Case, Episode, Feedback

ID = r"^[0-9]{1,18}\Z"
OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True, "allow_blank": True}


class OpinionSerializer(serializers.Serializer):
    episode = Id(help_text="Give this or `case`.")
    case = Id()
    verdict = serializers.ChoiceField(Feedback.Verdict.values)
    reason = serializers.ChoiceField(Feedback.Reason.values, **OPTIONAL)
    note = serializers.CharField(**OPTIONAL, max_length=feedback.MOST_NOTE)
    about = serializers.CharField(
        **OPTIONAL, help_text="From the preview. Absent: its first statement is remembered. Empty: none is."
    )
    rules = [
        ("episode", "Give either an episode or a case.", {"oneOf": [having("episode"), having("case")]}),
        *(
            (
                "reason",
                f"The verdict {verdict} cannot have the reason {' or '.join(reasons)}.",
                {"not": having(verdict={"enum": [verdict]}, reason={"enum": reasons})},
            )
            for verdict, reasons in feedback.MISFITS.items()
        ),
    ]


class FeedbackSerializer(serializers.Serializer):
    id = serializers.CharField()
    episode = serializers.CharField(source="episode_id")
    investigation = serializers.CharField(source="investigation_id", allow_null=True)
    verdict = serializers.CharField()
    reason = serializers.CharField()
    note = serializers.CharField()
    author = serializers.CharField()
    known_at = serializers.DateTimeField()
    retired_at = serializers.DateTimeField(allow_null=True)
    statement = serializers.CharField(source="statement_id", allow_null=True)


class RecordedSerializer(serializers.Serializer):
    feedback = FeedbackSerializer(source="rows", many=True)
    case = serializers.CharField(source="case.pk", allow_null=True)
    status = serializers.CharField(source="case.status", allow_null=True)
    opened_case = serializers.CharField(source="opened.pk", allow_null=True)
    notice = serializers.CharField()
    remaining = serializers.IntegerField(
        help_text="Episodes of a large case whose rows are not in `feedback`. A worker is writing them."
    )
    unconfirmed = serializers.BooleanField(help_text="A prior still takes a lead or a second analyst.")


class PreviewSerializer(serializers.Serializer):
    episode = serializers.RegexField(ID)
    reason = serializers.ChoiceField(Feedback.Reason.values)


class OfferSerializer(serializers.Serializer):
    about = serializers.CharField(source="draft.about")
    text = serializers.CharField(source="remembered.text")
    needed = serializers.IntegerField(source="remembered.needed")
    expires_at = serializers.DateTimeField(source="remembered.expires_at")
    episodes = serializers.IntegerField(help_text="Past episodes that it would have touched.")
    attacks = serializers.IntegerField(help_text="Those of them that an analyst judged an attack.")


class FeedbackFilterSerializer(serializers.Serializer):
    episode = serializers.RegexField(ID, required=False)


class GiveFeedback(ApiList):
    """Analysts' verdicts, newest first, withdrawn ones too."""

    queryset = Feedback.objects.order_by("-pk")
    serializer_class = FeedbackSerializer

    def filter_queryset(self, queryset: Any) -> Any:
        return queryset.filter(**valid(FeedbackFilterSerializer, self.request.query_params))

    @extend_schema(parameters=[FeedbackFilterSerializer])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return self.list(request)

    @extend_schema(request=OpinionSerializer, responses={201: RecordedSerializer})
    def post(self, request: Request) -> Response:
        """Records a verdict on an episode, or on each episode of a case, which resolves it unless unsure."""
        data, caller = valid(OpinionSerializer, request.data), self.caller
        try:
            opinion = feedback.Opinion(
                data["verdict"], data.get("reason") or "", data.get("note") or "", data.get("about")
            )
            if data.get("case"):
                case = caller.access(Case, data["case"])
                recorded = feedback.judge_case(caller, case, opinion, at_once=recording.AT_ONCE)
            else:
                recorded = feedback.judge_episode(caller, caller.access(Episode, data["episode"]), opinion)
        except Refused as error:
            raise Conflict(str(error)) from error
        return Response(RecordedSerializer(recorded).data, status=201)


class Retract(ApiView):
    role = Role.ANALYST

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Withdraws one verdict with its prior, memory and counts. What they closed is investigated again."""
        try:
            feedback.retract(self.caller, Feedback.objects.filter(pk=self.caller.access(Feedback, pk).pk))
        except Refused as error:
            raise PermissionDenied(str(error)) from error
        return Response(status=204)


class Preview(ApiView):
    role = Role.ANALYST

    @extend_schema(parameters=[PreviewSerializer], responses=OfferSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The statements that this reason could make of an episode, likeliest first. It saves nothing."""
        asked = valid(PreviewSerializer, request.query_params)
        episode = self.caller.access(Episode, asked["episode"])
        offers = [memory.foresee(self.caller, d) for d in memory.drafts(episode, asked["reason"])]
        return Response(OfferSerializer(offers, many=True).data)


urlpatterns = [
    path("feedback", GiveFeedback.as_view(), name="api-feedback"),
    path("feedback/preview", Preview.as_view(), name="api-feedback-preview"),
    path("feedback/<int:pk>", Retract.as_view(), name="api-feedback-retract"),
]
