"""Further endpoints under `recordings/` and `frames/`."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from endostudio.ingest.api.serializers import RecordingSerializer
from endostudio.ingest.models import Frame, Recording
from endostudio.platform.api.actions import accepted, job_action
from endostudio.platform.api.base import MemberViewSet
from endostudio.platform.api.serializers import ConsequencesSerializer
from endostudio.platform.permissions import Permission
from endostudio.workflows import deletion, redaction
from endostudio.workflows.api import serializers
from endostudio.workflows.edit_preview import preview_of


class Recordings(MemberViewSet):
    to_read = to_write = Permission.UPLOAD
    queryset = Recording.objects.all()
    serializer_class = RecordingSerializer

    @job_action(serializers.CutSerializer)
    def cut(self, request: Request, pk: int) -> Response:
        """Hides a stretch of the video at once. It can be taken back until it is confirmed."""
        recording = self.get_object()
        times = self.validated(serializers.CutSerializer)
        return accepted(redaction.add_cut(recording, **times, member=self.member))

    @extend_schema(responses=serializers.EditPreviewSerializer)
    @action(detail=True)
    def edits(self, request: Request, pk: int) -> Response:
        """The masks and cuts that await confirmation, and what confirming them would destroy."""
        return Response(serializers.EditPreviewSerializer(preview_of(self.get_object())).data)

    @extend_schema(responses={200: RecordingSerializer}, operation_id="recordings_undo_edits")
    @edits.mapping.delete
    def undo_edits(self, request: Request, pk: int) -> Response:
        """Takes them all back, on twins too. The recorder's masks and confirmed ones stay."""
        redaction.take_back(self.get_object(), self.member)
        return self._as_it_stands()

    @extend_schema(responses={200: RecordingSerializer}, operation_id="recordings_undo_edit")
    @action(detail=True, methods=["delete"], url_path="edits/<uuid:edit>")
    def edit(self, request: Request, pk: int, edit: UUID) -> Response:
        """Takes one back."""
        redaction.take_back(self.get_object(), self.member, [edit])
        return self._as_it_stands()

    @extend_schema(request=serializers.ConfirmationSerializer)
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: int) -> Response:
        """A person saw no identifier: makes edits permanent, and releases the frames.

        The original is deleted. Where annotated or frozen pictures change, it takes an admin.
        """
        recording = self.get_object()
        seen = self.validated(serializers.ConfirmationSerializer)
        redaction.confirm(recording, **seen, member=self.member)
        return self._as_it_stands()

    @extend_schema(responses=ConsequencesSerializer)
    @action(detail=True, url_path="deletion", url_name="deletion")
    def consequences(self, request: Request, pk: int) -> Response:
        """What deleting the recording would touch."""
        told = deletion.recording_consequences(self.get_object(), self.member)
        return Response(ConsequencesSerializer(told).data)

    @extend_schema(request=None, responses={204: None})
    @consequences.mapping.post
    def delete_for_good(self, request: Request, pk: int) -> Response:
        """For whoever uploaded it, or an admin."""
        deletion.delete_recording(self.get_object(), self.member)
        return Response(status=204)

    def _as_it_stands(self) -> Response:
        return Response(self.get_serializer(self.get_object()).data)


class Frames(MemberViewSet):
    to_read = to_write = Permission.UPLOAD
    queryset = Frame.objects.all()

    @job_action(serializers.MasksSerializer)
    def masks(self, request: Request, pk: int) -> Response:
        """Hides parts of this frame throughout its file. It can be taken back until confirmed."""
        frame = self.get_object()
        masks = self.validated(serializers.MasksSerializer)
        return accepted(redaction.add_masks(frame, **masks, member=self.member))

    @extend_schema(responses=ConsequencesSerializer)
    @action(detail=True, url_path="deletion", url_name="deletion")
    def consequences(self, request: Request, pk: int) -> Response:
        """What deleting this one still would touch."""
        told = deletion.still_consequences(self.get_object(), self.member)
        return Response(ConsequencesSerializer(told).data)

    @extend_schema(request=None, responses={204: None})
    @consequences.mapping.post
    def delete_for_good(self, request: Request, pk: int) -> Response:
        """For whoever uploaded it, or an admin."""
        deletion.delete_still(self.get_object(), self.member)
        return Response(status=204)
