from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from endostudio.ingest.models import QualityCorrection
from endostudio.ingest.services import corrections
from endostudio.platform.api.base import Readable, documents_filters
from endostudio.platform.permissions import Permission


class QualityCorrectionSerializer(serializers.ModelSerializer):
    recording = serializers.IntegerField(source="upload.recording_id")

    class Meta:
        model = QualityCorrection
        fields = ["id", "recording", "upload", "index", "predicted", "quality", "member"]


@documents_filters
class QualityCorrections(Readable):
    to_write = Permission.ANNOTATE
    queryset = QualityCorrection.objects.select_related("upload").order_by("pk")
    serializer_class = QualityCorrectionSerializer
    id_filters = {"recording": "upload__recording"}

    def destroy(self, request: Request, pk: int) -> Response:
        """Takes it back. For its author, and for reviewers."""
        corrections.take_back(self.member, self.get_object())
        return Response(status=204)
