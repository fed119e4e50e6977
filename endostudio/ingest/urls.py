from django.urls import path

from endostudio.ingest.api import endpoints, tus
from endostudio.ingest.views import media, privacy, profiles, recordings, uploads
from endostudio.platform.api.base import routes

pages = [
    path("projects/<int:pk>/upload/", uploads.upload, name="upload"),
    path("uploads/<int:pk>/discard/", uploads.discard_upload, name="discard-upload"),
    path("profiles/<int:pk>/delete/", profiles.delete_profile, name="delete-profile"),
    path("privacy-check/", privacy.privacy_checks, name="privacy-checks"),
    path("privacy-check/confirm/", privacy.confirm, name="confirm"),
    path("recordings/<int:pk>/", recordings.recording, name="recording"),
    path("recordings/<int:pk>/select/", recordings.select_again, name="select-again"),
    path("recordings/<int:pk>/check/", privacy.privacy_check, name="privacy-check"),
    path("recordings/<int:pk>/undo/", privacy.undo_edits, name="undo-edits"),
    path("recordings/<int:pk>/profile/", profiles.save_profile, name="save-profile"),
    path("recordings/<int:pk>/delete/", privacy.delete_recording, name="delete-recording"),
    path("recordings/<int:pk>/video/", media.video, name="video"),
    path("frames/<int:pk>/image/", media.frame_image, name="frame-image"),
    path("frames/<int:pk>/thumbnail/", media.frame_thumbnail, name="frame-thumbnail"),
    path("frames/<int:pk>/delete/", privacy.delete_still, name="delete-still"),
]

api = routes(uploads=tus.Uploads, recordings=endpoints.Recordings, frames=endpoints.Frames)
