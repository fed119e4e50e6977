"""The media door: the server makes every storage key, and bytes leave only after a check."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.core.files.storage import default_storage
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header, quote_etag

from endostudio.platform.keys import digest
from endostudio.platform.models import Member
from endostudio.platform.services import audit
from endostudio.platform.tenancy import ScopeError, current_institution

# Only what we encode ourselves can be served.
CONTENT_TYPES = {
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".mp4": "video/mp4",
    ".zip": "application/zip",
}
BLOCK = 256 * 1024


def key_for(*parts: str | int) -> str:
    return "/".join(map(str, ["institutions", current_institution().pk, *parts]))


def store(key: str, path: Path) -> str:
    with path.open("rb") as content:
        return default_storage.save(_ours(key), File(content))


def link(key: str, path: Path) -> str:
    """Like `store`, for a file that never changes. On one disk it takes no time and no space."""
    target = Path(default_storage.path(_ours(key)))
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(path)
    except OSError:
        return store(key, path)
    return key


def exists(key: str) -> bool:
    return default_storage.exists(_ours(key))


def open_file(key: str) -> IO[bytes]:
    return default_storage.open(_ours(key))


@contextmanager
def local_path(key: str) -> Iterator[Path]:
    """A stored file as a path, for decoders that need one."""
    yield Path(default_storage.path(_ours(key)))


def delete(keys: Iterable[str]) -> None:
    for key in keys:
        default_storage.delete(_ours(key))


def trim(folder: str, most_bytes: int) -> None:
    """Deletes the oldest files of a cache until the rest fit."""
    names = default_storage.listdir(folder)[1] if exists(folder) else []
    files = sorted((f"{folder}/{name}" for name in names), key=default_storage.get_modified_time)
    kept = 0
    for key in reversed(files):
        kept += default_storage.size(key)
        if kept > most_bytes:
            default_storage.delete(key)


def purge(folder: str, keep: Container[str] = ()) -> None:
    """Deletes everything under a key but the files named."""
    if not exists(folder):
        return
    folders, files = default_storage.listdir(folder)
    for name in folders:
        purge(f"{folder}/{name}", keep)
    for key in (f"{folder}/{name}" for name in files):
        if key not in keep:
            default_storage.delete(key)
    if not any(default_storage.listdir(folder)):
        default_storage.delete(folder)


def serve(
    request: HttpRequest, member: Member, key: str, viewing: tuple[str, int], download_as: str = ""
) -> HttpResponseBase:
    """A stored file, or the byte range asked for. `viewing` is the audit action and its row."""
    if not member.is_active or member.institution_id != current_institution().pk:
        raise PermissionDenied
    if not key or not exists(key):
        raise Http404
    audit.record_viewing(member, *viewing)
    etag = quote_etag(digest(key))
    response = get_conditional_response(request, etag) or _byte_range(request, key, etag)
    response["ETag"] = etag
    # The browser asks each time: access may have ended, or a mask may have been added.
    response["Cache-Control"] = "private, no-cache"
    if download_as:
        response["Content-Disposition"] = content_disposition_header(True, download_as) or ""
    return response


def _byte_range(request: HttpRequest, key: str, etag: str) -> HttpResponseBase:
    size = default_storage.size(key)
    start, stop = 0, size
    asked = re.fullmatch(r"bytes=(\d{1,18})?-(\d{1,18})?", request.headers.get("Range", ""))
    if asked is None or not any(asked.groups()) or request.headers.get("If-Range", etag) != etag:
        asked = None
    elif asked[1] is None:
        start = max(size - int(asked[2]), 0)
    else:
        start, stop = int(asked[1]), min(int(asked[2] or size) + 1, size)
    if start >= stop:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    response = StreamingHttpResponse(
        _blocks(key, start, stop),
        status=206 if asked else 200,
        content_type=CONTENT_TYPES[PurePosixPath(key).suffix],
        headers={"Content-Length": str(stop - start), "Accept-Ranges": "bytes"},
    )
    if asked:
        response["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
    return response


def _blocks(key: str, start: int, stop: int) -> Iterator[bytes]:
    with default_storage.open(key) as content:
        content.seek(start)
        for position in range(start, stop, BLOCK):
            yield content.read(min(BLOCK, stop - position))


def _ours(key: str) -> str:
    if not key.startswith(key_for("")) or ".." in key:
        raise ScopeError("This storage key is not the current institution's.")
    return key
