"""A small disk of the test's own, in memory."""

import errno
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

MEGABYTES = 400


class Disk:
    """A plain folder where mounting is refused. `refusal` then says why."""

    def __enter__(self):
        # Not under pytest's folder, which PostgreSQL's user may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="endostudio-disk-"))
        self.folder.chmod(0o711)
        mount = ["mount", "-t", "tmpfs", "-o", f"size={MEGABYTES}m,mode=711", "tmpfs", self.folder]
        try:
            said = subprocess.run(mount, capture_output=True, text=True).stderr
        except FileNotFoundError:
            said = "mount is missing"
        self.refusal = "" if self.folder.is_mount() else f"cannot mount a small disk: {said}"
        return self

    def __exit__(self, *error):
        if self.folder.is_mount():
            subprocess.run(["umount", "--lazy", self.folder], check=True)
        shutil.rmtree(self.folder)

    def holds(self, path):
        (self.folder / path.name).mkdir()
        path.symlink_to(self.folder / path.name)

    @contextmanager
    def full(self):
        """Gives a function that takes whatever space has come free since."""
        assert self.folder.is_mount()
        assert shutil.disk_usage(self.folder).total <= MEGABYTES * 2**20
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as ballast:

            def fill():
                try:
                    while ballast.write(bytes(2**20)):
                        pass
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise

            fill()
            yield fill
