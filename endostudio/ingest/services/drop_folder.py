"""A watched folder for each institution: `<project>/<patient>/<file>`."""

import logging
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.utils.text import slugify

from endostudio.ingest.services import uploads
from endostudio.platform.models import Project
from endostudio.platform.services.patients import barred
from endostudio.platform.tenancy import current_institution
from endostudio.vision.errors import BadInput
from endostudio.vision.intake import is_clutter, is_pseudonym

logger = logging.getLogger(__name__)


def root() -> Path:
    return settings.DROP_DIR / current_institution().slug


def take_finished_files() -> None:
    projects = _projects_by_folder()
    for project in projects.values():
        (root() / project.slug).mkdir(parents=True, exist_ok=True)
    for path in _files():
        try:
            if _has_settled(path) and not _obstacle(path, projects):
                _take(path, projects)
        except (OSError, BadInput) as error:
            # Never the error's own text: it holds the file's name. The next round tries again.
            logger.warning("A dropped file could not be taken (%s)", type(error).__name__)


def obstacles() -> Counter[str]:
    """Why files are being left where they are. Names stay out: they may be patients'."""
    projects = _projects_by_folder()
    reasons = Counter[str]()
    for path in _files():
        with suppress(OSError):  # It was taken meanwhile.
            reasons[_obstacle(path, projects)] += 1
    del reasons[""]
    return reasons


def _projects_by_folder() -> dict[str, Project]:
    projects = list(Project.objects.all())
    by_name = {slugify(project.name, allow_unicode=True): project for project in projects}
    return by_name | {project.slug: project for project in projects}


def _files() -> Iterator[Path]:
    """Never through a link: it could lead to another institution's files."""
    for folder, _, names in os.walk(root()):
        for path in (Path(folder, name) for name in sorted(names)):
            if (
                path.is_file()
                and not path.is_symlink()
                and not is_clutter(path.relative_to(root()))
            ):
                yield path


def _has_settled(path: Path) -> bool:
    # Copying can preserve the modification time, but never the change time.
    return time.time() - path.stat().st_ctime >= settings.DROP_QUIET_SECONDS


def _place(path: Path, projects: dict[str, Project]) -> tuple[Project | None, str]:
    project, patient, *_ = path.relative_to(root()).parts
    return projects.get(slugify(project, allow_unicode=True)), patient.strip()


def _obstacle(path: Path, projects: dict[str, Project]) -> str:
    if len(path.relative_to(root()).parts) < 3:
        return "not inside a project's and a patient's folder"
    project, patient = _place(path, projects)
    if project is None:
        return "in a folder that is not a project's"
    if not is_pseudonym(patient):
        return "in a patient folder that is not named by a pseudonym, such as LAR-014"
    if barred()(patient):
        return "in the folder of a patient who was erased"
    if not 0 < path.stat().st_size <= settings.MAX_UPLOAD_BYTES:
        return "empty, or over the size limit"
    if not os.access(path, os.R_OK) or not os.access(path.parent, os.W_OK):
        return "not readable and removable by the server"
    return ""


def _take(path: Path, projects: dict[str, Project]) -> None:
    project, patient = _place(path, projects)
    assert project is not None
    upload = uploads.begin(project, patient, path.stat().st_size, sender=None)
    try:
        # Only a rename. The copy into quarantine can take minutes, so the job does that.
        upload.dropped.parent.mkdir(exist_ok=True)
        shutil.move(path, upload.dropped)
    except OSError:
        uploads.discard(upload)
        raise
    uploads.finish_if_whole(upload)
