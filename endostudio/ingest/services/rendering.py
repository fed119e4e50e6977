"""From the pipeline's output to stored files and Frame rows."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from endostudio.inference.services.registry import sha256_of
from endostudio.ingest.models import Frame, Upload
from endostudio.ingest.selectors import limits
from endostudio.platform import media
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.models.projects import SELECTION_FIELDS, SelectionSettings
from endostudio.vision.pipeline import Analysis, Box, Edits, Selection, isolated
from endostudio.vision.pipeline.rendering import CLEANED_VIDEO, LOSSLESS_VIDEO
from endostudio.vision.types import Modality, Progress, Quality

FILE_FIELDS = ["image_key", "thumbnail_key", "sha256"]


@dataclass
class Rendered:
    folder: str
    video_key: str = ""
    video_sha256: str = ""
    lossless_key: str = ""
    lossless_sha256: str = ""
    stills: dict[int, dict[str, str]] = field(default_factory=dict)

    def give_videos_to(self, upload: Upload) -> None:
        upload.video_key, upload.video_sha256 = self.video_key, self.video_sha256
        upload.lossless_key, upload.lossless_sha256 = self.lossless_key, self.lossless_sha256


def selection_from(settings: SelectionSettings) -> Selection:
    return Selection(*(getattr(settings, name) for name in SELECTION_FIELDS))


def edits_of(upload: Upload) -> Edits:
    return Edits(
        masks=tuple(Box(*mask) for mask in upload.masks),
        cuts=tuple((start, end) for start, end in upload.cuts),
    )


@contextmanager
def rendering(
    run: JobRun,
    upload: Upload,
    analysis: Analysis,
    indices: Collection[int],
    *,
    playback: bool,
    progress: Progress,
) -> Iterator[Rendered]:
    """Stores the stills, and the video if asked. They are deleted again if the block fails."""
    out = run.scratch / f"upload-{upload.pk}"
    out.mkdir()
    rendered = Rendered(f"{upload.folder}/{run.name}")
    for source, wanted in _sources(upload, analysis, sorted(indices), playback):
        isolated.render(
            source,
            analysis,
            out,
            indices=wanted,
            edits=edits_of(upload),
            playback=playback,
            from_cleaned=not upload.has_original,
            limits=limits(),
            progress=progress,
        )
    with media.purged_on_failure(rendered.folder):
        if playback:
            rendered.video_key = _store(rendered.folder, out / CLEANED_VIDEO)
            rendered.video_sha256 = sha256_of(out / CLEANED_VIDEO)
        if playback and analysis.is_microscopy:
            rendered.lossless_key = _store(rendered.folder, out / LOSSLESS_VIDEO)
            rendered.lossless_sha256 = sha256_of(out / LOSSLESS_VIDEO)
        for index in indices:
            image = out / f"{index}.{analysis.still_suffix}"
            rendered.stills[index] = _store_still(rendered.folder, image)
        yield rendered


def _sources(
    upload: Upload, analysis: Analysis, indices: list[int], playback: bool
) -> Iterator[tuple[Path, list[int]]]:
    """The best pixels that we still have, and the stills to take from each file."""
    if not indices and not playback:
        return
    if upload.has_original:
        yield upload.original, indices
    elif analysis.is_video:
        with media.local_path(upload.lossless_key or upload.video_key) as path:
            yield path, indices
    else:
        for frame in upload.frames.all():
            with media.local_path(frame.image_key) as path:
                yield path, [frame.index]


def _store(folder: str, file: Path) -> str:
    return media.store(f"{folder}/{file.name}", file)


def _store_still(folder: str, image: Path) -> dict[str, str]:
    return {
        "image_key": _store(folder, image),
        "thumbnail_key": _store(folder, image.with_suffix(".thumb.jpg")),
        "sha256": sha256_of(image),
    }


def create_frames(upload: Upload, analysis: Analysis, rendered: Rendered) -> None:
    Frame.objects.bulk_create(frames_of(upload, analysis, rendered))


def frames_of(upload: Upload, analysis: Analysis, rendered: Rendered) -> Iterator[Frame]:
    judged = not analysis.is_microscopy
    return (
        Frame(
            project_id=upload.project_id,
            recording=upload.recording,
            upload=upload,
            index=index,
            time_s=float(analysis.times_s[index]),
            width=analysis.size(index)[0],
            height=analysis.size(index)[1],
            modality=list(Modality)[analysis.modality[index]] if judged else "",
            quality=list(Quality)[analysis.quality[index]] if judged else "",
            embedding=analysis.embeddings[index].astype(np.float16).tobytes(),
            status=Frame.Status.UNSELECTED,
            **files,
        )
        for index, files in sorted(rendered.stills.items())
    )


def purge_unused(upload: Upload) -> None:
    """Deletes files that were replaced, or left by a killed worker. Call it from a job."""
    upload.refresh_from_db()
    stills = upload.frames.values_list("image_key", "thumbnail_key")
    whole = upload.analysis_key, upload.video_key, upload.lossless_key
    used = {*whole, *(key for keys in stills for key in keys)}
    media.purge(upload.folder, keep=used)
