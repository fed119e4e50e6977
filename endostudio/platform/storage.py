from pathlib import Path
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class WholeFileStorage(FileSystemStorage):
    """A file appears whole or not at all, and replaces any under its key, as in an object store."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        partial = super()._save(f"{name}.{uuid4().hex}.part", content)  # type: ignore[misc]
        Path(self.path(partial)).replace(self.path(name))
        return name
