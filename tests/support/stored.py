from django.db import connection

from endostudio.platform import media
from endostudio.vision.decoding import Video, read_stills
from tests.support import services


def pixels(frame):
    frame.refresh_from_db()
    with media.local_path(frame.image_key) as path:
        return next(read_stills(path))


def video_pixels(upload):
    upload.refresh_from_db()
    with media.local_path(upload.video_key) as path, Video(path) as video:
        return [frame.rgb() for frame in video.frames()]


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def stored_keys(folder=None):
    """Of the institution in scope."""
    return sorted(file.key for file in media.listing(folder))


def everything_stored():
    """Key to content, for all the institutions that have no bucket of their own."""
    store, contents = media.store_in(""), {}
    for file in store.listing("institutions"):
        with store.open(file.key) as content:
            contents[file.key] = content.read()
    return contents


def database_as_text():
    """Every row of every table, whoever's it is."""
    if connection.vendor == "sqlite":
        return "\n".join(connection.connection.iterdump())
    return services.dump(services.shared.postgres.url("site0"))
