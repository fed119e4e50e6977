"""The one folder that holds everything an installation stores."""

import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

DEFAULT = user_data_path("endostudio")


def prepare(folder: Path) -> Path:
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("files", "queue", "scratch"):
        (folder / name).mkdir(mode=0o700, exist_ok=True)
    return folder


def secret_key(folder: Path) -> str:
    """This installation's key, generated on first use."""
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
