from endostudio.platform import media
from endostudio.vision.decoding import Video, read_stills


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
