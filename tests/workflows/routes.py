from types import SimpleNamespace
from uuid import uuid4

from tests.support.routes import ADMINS, ALL, ENGINEERS, route

PAGES = {
    "confirm": route(post=ALL),
    "undo-edits": route("recording", post=ALL),
    "confirm-edits": route("recording", get=ALL, post=ALL),
    "frame-before": route("frame", get=ALL),
    "video-before": route("video", get=ALL),
    "withdrawn-versions": route("recording", get=ALL),
    "freeze-all-again": route("recording", post=ENGINEERS),
    "delete-recording": route("recording", get=ALL, post=ALL),
    "undo-import": route("source", get=ADMINS, post=ADMINS),
    "delete-still": route("frame", get=ALL, post=ALL),
    "pseudonyms": route(get=ADMINS, post=ADMINS),
    "rename-patient": route("patient", get=ADMINS, post=ADMINS),
}
API = {
    "api-patients-rename": route("patient", post=ADMINS),
    "api-imports-list": route(get=ENGINEERS),
    "api-imports-detail": route("source", get=ENGINEERS),
    "api-imports-undo": route("source", post=ADMINS),
    "api-recordings-confirm": route("recording", post=ALL),
    "api-recordings-cut": route("recording", post=ALL),
    "api-recordings-edits": route("recording", get=ALL, delete=ALL),
    "api-recordings-edit": route("recording", "edit", delete=ALL),
    "api-frames-masks": route("frame", post=ALL),
    # And whoever sent the file, which nobody did here.
    "api-recordings-deletion": route("stray_recording", get=ADMINS, post=ADMINS),
    "api-frames-deletion": route("stray_still", get=ADMINS, post=ADMINS),
}


def rows(hospital):
    (still,) = hospital.frames(1, patient=f"{hospital.institution}-2", confirmed=False)
    return {
        "edit": SimpleNamespace(pk=uuid4()),
        "stray_still": still,
        "stray_recording": still.recording,
    }
