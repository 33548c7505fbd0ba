"""What the API takes and gives. The commands print the same JSON."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from aisoc.tenancy.checking import having
from kb.models.runbooks import Kind


class _WithSource(serializers.Serializer):
    # `source` is also an attribute of every serializer, but the metaclass takes declared fields away.
    source = serializers.CharField(
        required=False, allow_blank=True, max_length=255, help_text="The file's name."
    )  # type: ignore[assignment]


@extend_schema_field({"description": "Overrides a single file's own title. Cut at 200 characters."})
class FormTitle(serializers.Field):
    """Untyped, since a form carries any value as text."""

    def to_internal_value(self, data: object) -> str:
        return str(data)


class IngestSerializer(serializers.Serializer):
    title: serializers.Field = FormTitle(required=False)
    kind = serializers.ChoiceField(Kind.values, required=False, allow_blank=True)


class DocumentIngestSerializer(IngestSerializer):
    """For the schema. A file is taken under any field's name."""

    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class TextIngestSerializer(IngestSerializer, _WithSource):
    title = serializers.CharField(
        required=False, allow_blank=True, max_length=200, help_text="Overrides the text's own."
    )
    text = serializers.CharField(required=False, trim_whitespace=False)
    content = serializers.CharField(required=False, trim_whitespace=False, help_text="Same as `text`.")
    rules = [
        ("text", "Send `text`, or files in a multipart form.", {"anyOf": [having("text"), having("content")]})
    ]


class FileOutcomeSerializer(serializers.Serializer):
    path = serializers.CharField()
    status = serializers.ChoiceField(["added", "updated", "unchanged", "skipped", "rejected"])
    document_id = serializers.CharField(source="version.document_id", allow_null=True)
    version = serializers.IntegerField(source="version.number", allow_null=True)
    title = serializers.CharField(source="version.title", allow_null=True)
    refused = serializers.IntegerField(help_text="Chunks that triage will refuse.")
    reason = serializers.CharField()


class DocumentsIngestedSerializer(serializers.Serializer):
    documents = FileOutcomeSerializer(many=True)
    rejected = FileOutcomeSerializer(many=True)
    skipped = FileOutcomeSerializer(many=True)


class PassageQuerySerializer(serializers.Serializer):
    text = serializers.CharField(required=False)
    query = serializers.CharField(required=False, help_text="Same as `text`.")
    limit = serializers.IntegerField(default=10, min_value=1, max_value=100)
    kinds = serializers.ListField(child=serializers.ChoiceField(Kind.values), default=list)
    rules = [("text", "Say what to search for.", {"anyOf": [having("text"), having("query")]})]


class PassageSerializer(_WithSource):
    chunk_id = serializers.IntegerField()
    document_id = serializers.CharField()
    title = serializers.CharField()
    kind = serializers.CharField()
    version = serializers.IntegerField()
    chunk = serializers.IntegerField()
    heading = serializers.CharField()
    text = serializers.CharField()


class RefusedSerializer(PassageSerializer):
    instruction = serializers.CharField()


class DocumentSerializer(serializers.Serializer):
    """A document, as one of its versions describes it."""

    document_id = serializers.CharField()
    title = serializers.CharField()
    source = serializers.CharField(source="document.source")  # type: ignore[assignment]
    kind = serializers.CharField()
    version = serializers.IntegerField(source="number")
    author = serializers.CharField()
    known_at = serializers.DateTimeField()
    retired_at = serializers.DateTimeField(allow_null=True)


class DocumentTextSerializer(DocumentSerializer):
    text = serializers.CharField()
