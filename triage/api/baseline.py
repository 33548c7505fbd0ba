from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.errors import Refused
from aisoc.tenancy.api import ApiView
from aisoc.tenancy.checking import Conflict, valid
from aisoc.tenancy.models import Role
from triage.api import alerts
from triage.casework import baseline, consequences
from triage.due import wake
from triage.intake.backfill import backfill
from triage.web.baseline import BENIGN_REASONS


class GroupSerializer(serializers.Serializer):
    id = serializers.CharField()
    rule = serializers.CharField(source="first.rule.title")
    hosts = serializers.ListField(child=serializers.CharField())
    actors = serializers.ListField(child=serializers.CharField())
    examples = serializers.ListField(child=serializers.CharField())
    episodes = serializers.SerializerMethodField()
    episode_ids = serializers.SerializerMethodField()
    alerts = serializers.IntegerField()
    caution = serializers.CharField()

    def get_episodes(self, group: baseline.Group) -> int:
        return len(group.members)

    def get_episode_ids(self, group: baseline.Group) -> list[str]:
        return [str(member.pk) for member in group.members]


class BaselineSerializer(serializers.Serializer):
    up_to = serializers.IntegerField(help_text="Send it back, so that nothing newer is cleared unseen.")
    groups = GroupSerializer(many=True)


class ClearingSerializer(serializers.Serializer):
    up_to = serializers.IntegerField(min_value=0, max_value=2**53)
    groups = serializers.ListField(child=serializers.CharField(), min_length=1)
    reason = serializers.ChoiceField(list(dict(BENIGN_REASONS)), allow_blank=True, default="")


class Baseline(ApiView):
    role = Role.LEAD

    @extend_schema(responses=BaselineSerializer)
    def get(self, request: Request) -> Response:
        """The recurring groups in the queue, largest first."""
        up_to = baseline.mark(self.caller.tenant)
        return Response(
            BaselineSerializer({"up_to": up_to, "groups": baseline.groups(self.caller.tenant, up_to)}).data
        )

    @extend_schema(request=ClearingSerializer, responses=BaselineSerializer)
    def post(self, request: Request) -> Response:
        """Judges groups benign, and answers with those that were cleared."""
        data = valid(ClearingSerializer, request.data)
        try:
            cleared = baseline.clear(
                self.caller, data["groups"], data["up_to"], data["reason"], at_once=baseline.AT_ONCE
            )
        except Refused as error:
            raise Conflict(str(error)) from error
        return Response(BaselineSerializer({"up_to": data["up_to"], "groups": cleared}).data)


class Backfill(ApiView):
    role = Role.LEAD  # it silences notifications, so a sensor's token may not

    @alerts.takes_a_file()
    def post(self, request: Request) -> Response:
        """Stores old alerts as `POST /alerts` does, but they notify nobody and get no debate."""
        result = backfill(self.caller, alerts.posted(request), self.caller.name)
        consequences.of_backfill(self.caller.tenant)
        wake()
        return alerts.answer(result)


urlpatterns = [
    path("baseline", Baseline.as_view(), name="api-baseline"),
    path("backfill", Backfill.as_view(), name="api-backfill"),
]
