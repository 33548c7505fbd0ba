from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.errors import Refused
from aisoc.tenancy.api import ApiList, ApiView
from aisoc.tenancy.checking import Conflict, valid
from aisoc.tenancy.models import Role
from kb.models import Statement
from triage.api.feedback import FeedbackSerializer
from triage.casework import consequences, feedback, recording
from triage.learning import memory, review, statements
from triage.models import Feedback


class StatementSerializer(serializers.Serializer):
    id = serializers.CharField(source="statement.pk")
    text = serializers.CharField()
    reason = serializers.CharField(source="statement.reason")
    scope = serializers.CharField(source="statement.scope")
    about = serializers.CharField(source="statement.label")
    state = serializers.CharField(help_text=f"One of {', '.join(statements.STATES)}.")
    concurring = serializers.ListField(child=serializers.CharField())
    needed = serializers.IntegerField()
    expires_at = serializers.DateTimeField()


class StatementInFullSerializer(StatementSerializer):
    sources = FeedbackSerializer(many=True)
    against = FeedbackSerializer(many=True)
    uses = serializers.SerializerMethodField()

    def get_uses(self, remembered: statements.Remembered) -> list[str]:
        """The latest 100 investigations that were given it."""
        return [
            str(pk)
            for pk in memory.uses(remembered.statement).order_by("-pk").values_list("pk", flat=True)[:100]
        ]


class StatementEditSerializer(serializers.Serializer):
    text = serializers.CharField(required=False, max_length=memory.MOST_TEXT)
    needed = serializers.IntegerField(required=False, min_value=1, max_value=memory.MOST_NEEDED)
    expires_at = serializers.DateTimeField(required=False)


class JudgementSerializer(serializers.Serializer):
    feedback = serializers.CharField(source="id")
    episode = serializers.CharField()
    verdict = serializers.CharField()
    reason = serializers.CharField()
    author = serializers.CharField()
    known_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()


class PriorSerializer(serializers.Serializer):
    id = serializers.CharField(source="judgement.id")
    rule = serializers.CharField(source="signature.rule.title")
    host = serializers.CharField(source="signature.host.name")
    actor = serializers.CharField(source="signature.actor")
    commands = serializers.ListField(child=serializers.CharField())
    decision = JudgementSerializer(source="judgement")
    confirmed_by = serializers.CharField()
    against = JudgementSerializer(allow_null=True)
    closed = serializers.IntegerField()
    reach = serializers.ChoiceField(["signature", "actor", "estate"])


class Derived(ApiList):
    """A list that is worked out from feedback, so there is no queryset to filter."""

    filter_backends = ()


class Statements(Derived):
    """Remembered statements, those in conflict first."""

    serializer_class = StatementSerializer

    def get_queryset(self) -> Any:
        return statements.listed(self.caller.tenant)


class OneStatement(ApiView):
    role = Role.LEAD
    roles = {"GET": Role.ANALYST}
    body_is_optional = True

    @extend_schema(responses=StatementInFullSerializer)
    def get(self, request: Request, pk: int) -> Response:
        statement = self.caller.access(Statement, pk)
        if statement.retired_at:
            raise NotFound("This statement was retired. Its page has its history.")
        return Response(StatementInFullSerializer(statements.one(statement)).data)

    @extend_schema(request=StatementEditSerializer, responses=StatementInFullSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Adds a revision. It also settles a conflict in the statement's favour."""
        statement, given = self.caller.access(Statement, pk), valid(StatementEditSerializer, request.data)
        try:
            memory.edit(self.caller, statement, **given)
        except Refused as error:
            raise Conflict(str(error)) from error
        return self.get(request, pk)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Retires it. Dismissals that were given it are investigated again."""
        consequences.retire(self.caller, self.caller.access(Statement, pk))
        return Response(status=204)


class Priors(Derived):
    """The benign verdicts that close their repeats."""

    serializer_class = PriorSerializer

    def get_queryset(self) -> Any:
        return review.priors(self.caller.tenant)


class Unconfirmed(Priors):
    """Overruled escalations that wait for a lead or a second analyst."""

    def get_queryset(self) -> Any:
        return review.unconfirmed(self.caller.tenant)


class Conflicts(Priors):
    """Benign verdicts that another verdict on the same activity contradicts."""

    def get_queryset(self) -> Any:
        return review.disputes(self.caller.tenant)


class OnePrior(ApiView):
    role = Role.LEAD

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Withdraws every verdict behind a prior. What it closed is investigated again."""
        try:
            feedback.retract_prior(self.caller, self.caller.access(Feedback, pk), recording.AT_ONCE)
        except Refused as error:
            raise Conflict(str(error)) from error
        return Response(status=204)


urlpatterns = [
    path("memory", Statements.as_view(), name="api-memory"),
    path("memory/<int:pk>", OneStatement.as_view(), name="api-statement"),
    path("priors", Priors.as_view(), name="api-priors"),
    path("priors/unconfirmed", Unconfirmed.as_view(), name="api-priors-unconfirmed"),
    path("priors/conflicts", Conflicts.as_view(), name="api-priors-conflicts"),
    path("priors/<int:pk>", OnePrior.as_view(), name="api-prior"),
]
