from rest_framework import serializers

from endostudio.datasets.models import FORMAT_NAMES, DatasetVersion, Export
from endostudio.platform.api.fields import IdField
from endostudio.platform.api.serializers import JobSerializer
from endostudio.platform.models import Project


class NewExportSerializer(serializers.Serializer):
    project = IdField(queryset=Project.objects.all(), required=False)
    version = IdField(queryset=DatasetVersion.objects.all(), required=False)
    format = serializers.CharField(help_text=f"One of: {', '.join(FORMAT_NAMES)}.")
    images = serializers.BooleanField(default=True)


class ExportSerializer(serializers.ModelSerializer):
    job = JobSerializer()
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Export
        fields = [
            *("id", "project", "version", "format", "images", "created_at", "job"),
            *("frames", "size", "sha256", "notes", "why_withdrawn"),
        ]
