"""`endostudio deidentify`: the cleaned video or still, with no server."""

from pathlib import Path

import click

from endostudio.cli.edit_options import Numbers, edit_options, edits_from
from endostudio.cli.progress import progress_bar
from endostudio.vision.errors import BadInput
from endostudio.vision.pipeline import Edits, isolated
from endostudio.vision.pipeline.options import NO_EDITS
from endostudio.vision.pipeline.staging import staged
from endostudio.vision.types import Progress

_JPEG = (".jpg", ".jpeg")
_NAMES_FOR = {".mp4": (".mp4", ".m4v", ".mov"), ".png": (".png",), ".jpg": _JPEG}


@click.command()
@click.argument("source", metavar="INPUT", type=click.Path(path_type=Path))
@click.argument("target", metavar="OUTPUT", type=click.Path(path_type=Path))
@click.option("--hrme", is_flag=True, help="Keep a fibre probe's whole circle, without loss.")
@edit_options
def deidentify(source: Path, target: Path, hrme: bool, masks: Numbers, cuts: Numbers) -> None:
    """Crop to the endoscope's view, mask all text, and drop audio and metadata.

    OUTPUT ends in .mp4 for a video, and in .png or .jpg for a still. For a folder it is an empty
    or new folder, where the files are numbered in name order. Look through what comes out: faces
    are not detected.
    """
    clean = _deidentify_folder if source.is_dir() else deidentify_file
    with progress_bar() as progress:
        written = clean(source, target, progress, edits_from(masks, cuts), hrme)
    click.echo(f"Wrote {len(written)} cleaned file{'' if len(written) == 1 else 's'}.")


def deidentify_file(
    source: Path,
    target: Path,
    progress: Progress,
    edits: Edits = NO_EDITS,
    microscopy: bool = False,
) -> list[Path]:
    """Returns what it wrote: `target`, and `<stem>-2` and so on for a TIFF's further pages.

    A target with no suffix takes either: MP4 for a video, PNG for a still.
    """
    if not source.exists():
        raise BadInput("The input does not exist.")
    if target.is_dir():
        raise BadInput("The output is a folder. Give the name of a file.")
    _protect(source, target)
    suffix = target.suffix.lower()
    if suffix and not any(suffix in names for names in _NAMES_FOR.values()):
        raise BadInput("The output must end in .mp4 for a video, or in .png or .jpg for a still.")
    with staged(target.parent) as scratch:
        files = _clean_into(scratch, source, edits, suffix in _JPEG, microscopy, progress)
        if suffix and suffix not in _NAMES_FOR[files[0].suffix]:
            kind = "a video" if files[0].suffix == ".mp4" else "a still"
            raise BadInput(f"The input is {kind}, so the output should end in {files[0].suffix}.")
        further = (target.with_stem(f"{target.stem}-{page}") for page in range(2, len(files) + 1))
        targets = [target, *further]
        for file, destination in zip(files, targets, strict=True):
            _protect(source, destination)
            file.rename(scratch / destination.name)
    return targets


def _deidentify_folder(
    source: Path, target: Path, progress: Progress, edits: Edits, microscopy: bool
) -> list[Path]:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput("The input is a folder, so the output must be an empty or new folder.")
    with staged(target) as scratch:
        files = _clean_into(scratch, source, edits, False, microscopy, progress)
        return [target / file.name for file in files]


def _clean_into(
    out: Path, source: Path, edits: Edits, as_jpeg: bool, microscopy: bool, progress: Progress
) -> list[Path]:
    arguments = {"source": source, "out": out, "edits": edits, "as_jpeg": as_jpeg}
    for note in isolated.run("deidentify", {**arguments, "microscopy": microscopy}, progress):
        click.echo(f"Warning: {note}", err=True)
    return sorted(out.iterdir())


def _protect(source: Path, target: Path) -> None:
    if target.exists() and target.samefile(source):
        raise BadInput("The output would replace the input. Give another name.")
