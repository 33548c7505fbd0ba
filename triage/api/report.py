from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.errors import BadInput
from aisoc.tenancy.api import ApiView
from aisoc.tenancy.checking import Conflict, valid
from aisoc.tenancy.models import Role
from triage.reports import report


class ReportPeriod(serializers.Serializer):
    since = serializers.DateTimeField(required=False, help_text="Left out: from the first alert.")
    until = serializers.DateTimeField(required=False, help_text="Not included. Left out: to the last alert.")


class ReportedIncidentSerializer(serializers.Serializer):
    id = serializers.CharField()
    case = serializers.CharField(source="case_id")
    title = serializers.CharField()
    status = serializers.CharField()
    owner = serializers.CharField(allow_null=True)
    opened_at = serializers.DateTimeField()
    contained_at = serializers.DateTimeField(allow_null=True)
    closed_at = serializers.DateTimeField(allow_null=True)


class ReportedTimesSerializer(serializers.Serializer):
    disposition = serializers.CharField()
    measure = serializers.CharField(help_text="acknowledge, verdict or contain.")
    target = serializers.FloatField(help_text="Seconds from a case's opening, like the median.")
    done = serializers.IntegerField()
    late = serializers.IntegerField(help_text="Of those done.")
    waiting = serializers.IntegerField()
    overdue = serializers.IntegerField(help_text="Of those waiting.")
    median = serializers.FloatField(allow_null=True)
    slow = serializers.FloatField(allow_null=True, help_text="Nine in ten were done within this.")
    on_target = serializers.FloatField(allow_null=True, help_text="A share of those done or overdue.")


class ReportedMissesSerializer(serializers.Serializer):
    checked = serializers.IntegerField()
    missed = serializers.IntegerField()
    waiting = serializers.IntegerField()
    rate = serializers.FloatField(allow_null=True)
    low = serializers.FloatField(help_text="With `high`, the 95% interval.")
    high = serializers.FloatField()


class ReportedRuleSerializer(serializers.Serializer):
    title = serializers.CharField()
    alerts = serializers.IntegerField()
    episodes = serializers.IntegerField()
    kept = serializers.IntegerField()
    advice = serializers.CharField()


class ReportedSourceSerializer(serializers.Serializer):
    id = serializers.CharField()
    name = serializers.CharField()
    quiet_since = serializers.DateTimeField()


class ReportedPruningSerializer(serializers.Serializer):
    alerts = serializers.IntegerField()
    episodes = serializers.IntegerField()
    dismissed = serializers.IntegerField(help_text="Of those episodes.")
    cases = serializers.IntegerField()


class PeriodReportSerializer(serializers.Serializer):
    tenant = serializers.CharField()
    since = serializers.DateTimeField(allow_null=True)
    until = serializers.DateTimeField(allow_null=True)
    made_at = serializers.DateTimeField()
    alerts = serializers.IntegerField(source="funnel.alerts")
    episodes = serializers.IntegerField(source="funnel.episodes")
    kept = serializers.IntegerField(source="funnel.kept", help_text="Episodes.")
    dismissed = serializers.IntegerField(source="funnel.dismissed", help_text="Episodes.")
    cases = serializers.IntegerField(source="funnel.cases")
    escalated = serializers.IntegerField(source="funnel.escalated", help_text="Cases.")
    attacks = serializers.IntegerField(source="funnel.attacks", help_text="Cases.")
    pruned = ReportedPruningSerializer(help_text="What retention removed of the period's UTC days.")
    incidents = ReportedIncidentSerializer(many=True)
    still_open = ReportedIncidentSerializer(many=True, help_text="Incidents from before the period.")
    times = ReportedTimesSerializer(many=True)
    miss_rate = ReportedMissesSerializer()
    noisiest_rules = ReportedRuleSerializer(many=True)
    sources = serializers.IntegerField()
    silent_sources = ReportedSourceSerializer(many=True, help_text="As of `made_at`.")


class PeriodReport(ApiView):
    role = Role.LEAD

    @extend_schema(parameters=[ReportPeriod], responses=PeriodReportSerializer)
    def get(self, request: Request) -> Response:
        """The report of a period, by the alerts' own times."""
        wanted = valid(ReportPeriod, request.query_params)
        try:
            made = report.make(self.caller.tenant, wanted.get("since"), wanted.get("until"))
        except BadInput as error:
            raise Conflict({"until": [str(error)]}) from error
        return Response(PeriodReportSerializer(made).data)


urlpatterns = [path("report", PeriodReport.as_view(), name="api-report")]
