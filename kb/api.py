"""The routes under /api/v1/kb/."""

from dataclasses import asdict
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from aisoc.tenancy.api import ApiView
from aisoc.tenancy.models import Role
from kb.models.runbooks import Kind
from kb.runbooks import files, library, retrieval
from kb.runbooks.readers import READERS, suffix


class KbIngestSerializer(serializers.Serializer):
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), required=False)
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="Instead of files.")
    content = serializers.CharField(required=False, trim_whitespace=False, help_text="Same as `text`.")
    title = serializers.CharField(required=False, max_length=200, help_text="Overrides the text's own.")
    kind = serializers.ChoiceField(Kind.values, required=False)

    def get_fields(self) -> dict[str, serializers.Field]:
        # A class attribute of this name would hide the serializer's own.
        source = serializers.CharField(required=False, max_length=255, help_text="The text's file name.")
        return {**super().get_fields(), "source": source}


class KbOutcomeSerializer(serializers.Serializer):
    path = serializers.CharField()
    status = serializers.ChoiceField(["added", "updated", "unchanged", "skipped", "rejected"])
    document_id = serializers.CharField(source="version.document_id", allow_null=True)
    version = serializers.IntegerField(source="version.number", allow_null=True)
    title = serializers.CharField(source="version.title", allow_null=True)
    reason = serializers.CharField()


class KbIngestedSerializer(serializers.Serializer):
    documents = KbOutcomeSerializer(many=True)
    rejected = KbOutcomeSerializer(many=True)
    skipped = KbOutcomeSerializer(many=True)


class KbQuerySerializer(serializers.Serializer):
    text = serializers.CharField(required=False)
    query = serializers.CharField(required=False, help_text="Same as `text`.")
    limit = serializers.IntegerField(default=10, min_value=1, max_value=100)
    kinds = serializers.ListField(child=serializers.ChoiceField(Kind.values), default=list)


class KbPassageSerializer(serializers.Serializer):
    """For the schema: the fields of `retrieval.Passage`."""

    def get_fields(self) -> dict[str, serializers.Field]:
        types = retrieval.Passage.__annotations__
        return {
            n: serializers.IntegerField() if t is int else serializers.CharField() for n, t in types.items()
        }


def _valid(serializer: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    checked = serializer(data=request.data)
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)


class Ingest(ApiView):
    role = Role.ADMIN

    @extend_schema(request=KbIngestSerializer, responses=dict.fromkeys((200, 201, 400), KbIngestedSerializer))
    def post(self, request: Request) -> Response:
        """Ingests uploaded files, or one text. The status is 400 only if nothing could be read."""
        given = _valid(KbIngestSerializer, request)
        uploads = [upload for _, some in request.FILES.lists() for upload in some]
        text = given.get("text") or given.get("content")
        if bool(uploads) == bool(text):
            raise serializers.ValidationError({"text": ["Send either `text` or files in a multipart form."]})
        name = given.get("source", "")
        name = name if not name or suffix(name) in READERS else f"{name}.md"
        found = [files.File(name, text.encode())] if text else files.from_uploads(uploads)
        title = given.get("title", "") if len(uploads) < 2 else ""
        outcomes = list(library.ingest(self.caller, found, given.get("kind"), title=title))
        report = {
            "documents": [outcome for outcome in outcomes if outcome.version],
            "rejected": [outcome for outcome in outcomes if outcome.status == "rejected"],
            "skipped": [outcome for outcome in outcomes if outcome.status == "skipped"],
        }
        changed = any(outcome.status in ("added", "updated") for outcome in outcomes)
        status = 201 if changed else 200 if report["documents"] else 400
        return Response(KbIngestedSerializer(report).data, status)


class Query(ApiView):
    role = Role.ANALYST

    @extend_schema(request=KbQuerySerializer, responses=KbPassageSerializer(many=True))
    def post(self, request: Request) -> Response:
        """The chunks that are about the text, best first, by the ranking that triage uses."""
        given = _valid(KbQuerySerializer, request)
        text = given.get("text") or given.get("query")
        if not text:
            raise serializers.ValidationError({"text": ["Say what to search for."]})
        found = retrieval.search(self.caller.tenant, text, given["limit"], given["kinds"])
        return Response([asdict(passage) for passage in found])


urlpatterns = [path("ingest", Ingest.as_view()), path("query", Query.as_view())]
