"""Unpacks Label Studio's editor from its wheel, so that no third-party code is committed."""

import gzip
import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The chunk and module ids in static/annotation/label-studio-loader.js belong to this release.
VERSION = "1.23.2"
SHA256 = "c575b2552d0b271554224c5e56ab2ce9449c6e62a0b4851bc8c706d8fe651137"

EDITOR = f"endostudio/annotation/static/label-studio-{VERSION}"
FONTS = "endostudio/platform/static/fonts"
BUNDLES = "runtime.js vendor.js main.js 594.js 288.js 358.js 99.js main.css 358.css"
DESTINATIONS = {
    **{f"web/dist/apps/labelstudio/{name}": EDITOR for name in BUNDLES.split()},
    "web/dist/apps/labelstudio/3rdpartylicenses.txt": EDITOR,
    f"label_studio-{VERSION}.dist-info/licenses/LICENSE": EDITOR,
    f"label_studio-{VERSION}.dist-info/licenses/NOTICE": EDITOR,
    "label_studio/core/static/fonts/Figtree-Regular.ttf": FONTS,
    "label_studio/core/static/fonts/Figtree-SemiBold.ttf": FONTS,
}


class EditorHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data["artifacts"] += [f"/{EDITOR}/*", f"/{FONTS}/*"]
        targets = {
            member: Path(self.root, folder, Path(member).name)
            for member, folder in DESTINATIONS.items()
        }
        if all(target.exists() for target in targets.values()):
            return
        with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(download(scratch)) as wheel:
            for member, target in targets.items():
                content = wheel.read(member)
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.suffix in {".js", ".css"}:
                    Path(f"{target}.gz").write_bytes(gzip.compress(content, mtime=0))
                target.write_bytes(content)


def download(folder: str) -> Path:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    subprocess.run([*pip, "--dest", folder, f"label-studio=={VERSION}"], check=True)
    wheel = next(Path(folder).glob("*.whl"))
    if hashlib.sha256(wheel.read_bytes()).hexdigest() != SHA256:
        raise RuntimeError(f"{wheel.name} does not have the pinned SHA-256")
    return wheel
