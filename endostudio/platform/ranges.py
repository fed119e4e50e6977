"""Reading a distant file as if it were here."""

import errno
import io
import os
import stat
from collections.abc import Callable
from pathlib import Path, PosixPath
from typing import IO, Any

# The least that one request fetches.
PIECE = 2**20

# Takes an offset and a length.
Fetch = Callable[[int, int], bytes]


def as_file(size: int, fetch: Fetch) -> IO[bytes]:
    return io.BufferedReader(_RangeReader(size, fetch), PIECE)


def as_path(size: int, fetch: Fetch) -> Path:
    class Distant(PosixPath):
        def open(self, *mode: Any, **options: Any) -> Any:
            return as_file(size, fetch)

        def stat(self, **options: Any) -> os.stat_result:
            return os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, size, 0, 0, 0))

    return Distant(os.devnull)


class _RangeReader(io.RawIOBase):
    """Fetches only the bytes that are read, and holds no connection in between."""

    def __init__(self, size: int, fetch: Fetch) -> None:
        self._size, self._fetch_range, self._position = size, fetch, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "Before the start of the file")
        self._position = position
        return position

    def readall(self) -> bytes:
        return self._fetch(self._size)

    def readinto(self, buffer: Any) -> int:
        content = self._fetch(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def _fetch(self, most: int) -> bytes:
        if (length := min(most, self._size - self._position)) <= 0:
            return b""
        content = self._fetch_range(self._position, length)
        self._position += len(content)
        return content
