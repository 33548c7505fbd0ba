"""What a backtest and a replay have in common."""

from rest_framework import serializers


class EvaluationSerializer(serializers.Serializer):
    id = serializers.CharField()
    status = serializers.CharField(help_text="pending, running, done or failed.")
    requested_by = serializers.CharField()
    requested_at = serializers.DateTimeField()
    finished_at = serializers.DateTimeField(allow_null=True)
    done = serializers.IntegerField(help_text="Episodes so far.")
    total = serializers.IntegerField(help_text="0 until it is known.")
    error = serializers.CharField()
