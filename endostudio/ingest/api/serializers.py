from typing import Any

from rest_framework import serializers

from endostudio.ingest.models import QUALITY_NAMES, DeviceProfile, Frame, Recording, Upload
from endostudio.ingest.services.privacy import MOST_EDITS
from endostudio.platform.api.fields import IdField, NumberField
from endostudio.platform.api.serializers import JobSerializer
from endostudio.platform.models import Project, Site
from endostudio.platform.models.projects import SELECTION_FIELDS
from endostudio.vision.pipeline import Box


class UploadMetadataSerializer(serializers.Serializer):
    project = IdField(queryset=Project.objects.all())
    patient = serializers.CharField(max_length=200)
    site = serializers.ChoiceField(Site.choices, required=False)
    profile = IdField(queryset=DeviceProfile.objects.all(), required=False, allow_null=True)


class UploadSerializer(serializers.ModelSerializer):
    job = JobSerializer(allow_null=True)
    offset = serializers.IntegerField()

    class Meta:
        model = Upload
        fields = [
            *("id", "project", "patient", "site", "length", "offset", "state", "job"),
            *("recording", "duplicate_of", "frame_filter"),
        ]


class RecordingSerializer(serializers.ModelSerializer):
    class Meta:
        model = Recording
        fields = [
            *("id", "project", "patient", "site", "is_video", "duration_s", "damage"),
            *("why_no_frames", "revision", "is_confirmed", "created_at"),
        ]


class FrameSerializer(serializers.ModelSerializer):
    image = serializers.HyperlinkedIdentityField("api-frames-image")

    class Meta:
        model = Frame
        fields = [
            *("id", "project", "recording", "index", "time_s", "width", "height"),
            *("modality", "quality", "status", "sha256", "image"),
        ]


class FrameChangeSerializer(serializers.Serializer):
    chosen = serializers.BooleanField(required=False)
    quality = serializers.ChoiceField(list(QUALITY_NAMES), required=False)


class ConfirmationSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The revision whose frames you looked at.")


class BoxSerializer(serializers.Serializer):
    left, top, right, bottom = (NumberField(min_value=0, max_value=1) for _ in range(4))

    def validate(self, attrs: dict[str, Any]) -> Box:
        if attrs["left"] >= attrs["right"] or attrs["top"] >= attrs["bottom"]:
            raise serializers.ValidationError("A mask needs a width and a height.")
        return Box(**attrs)


class MasksSerializer(serializers.Serializer):
    boxes = serializers.ListField(child=BoxSerializer(), min_length=1, max_length=MOST_EDITS)
    every_still = serializers.BooleanField(default=False)


class CutSerializer(serializers.Serializer):
    start_s = NumberField(min_value=0)
    end_s = NumberField(min_value=0)


class AddFramesSerializer(serializers.Serializer):
    time_s = NumberField(min_value=0)
    burst = serializers.BooleanField(default=False, help_text="Also 0.3 s before and after.")


class CorrectionSerializer(serializers.Serializer):
    time_s = NumberField(min_value=0)
    quality = serializers.ChoiceField(list(QUALITY_NAMES))


class SelectionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Project
        fields = SELECTION_FIELDS
