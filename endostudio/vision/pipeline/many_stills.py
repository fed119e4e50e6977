"""Many single stills in one child process, which then loads the models only once."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from endostudio.vision.decoding import Limits, read_stills
from endostudio.vision.deidentify.geometry import Box
from endostudio.vision.errors import BadInput
from endostudio.vision.pipeline.options import BadgeReader, Edits
from endostudio.vision.pipeline.reading import analyse
from endostudio.vision.pipeline.rendering import render
from endostudio.vision.types import Progress

ANALYSIS = "analysis.npz"


def check(files: Sequence[str], limits: Limits, progress: Progress) -> list[str]:
    """For each file, why it cannot be used, or an empty string."""
    problems = []
    for number, file in enumerate(files):
        progress("Opening the images", number / len(files))
        try:
            pages = sum(1 for _ in islice(read_stills(Path(file), limits), 2))
            problems.append("" if pages == 1 else "The file holds several pictures.")
        except BadInput as error:
            problems.append(str(error))
    return problems


def clean(
    files: Sequence[str],
    out: Path,
    limits: Limits,
    badge_reader: BadgeReader,
    masks_by_file: Sequence[Sequence[Sequence[float]]],
    progress: Progress,
    microscopy: bool = False,
) -> None:
    """Writes each file's still, thumbnail and analysis in `out/<its position>/`."""
    for number, file in enumerate(map(Path, files)):
        progress("De-identifying the images", number / len(files))
        (folder := out / str(number)).mkdir(parents=True)
        masks = tuple(Box(*sides) for sides in masks_by_file[number])
        analysis = analyse(
            file, limits=limits, badge_reader=badge_reader, masks=masks, microscopy=microscopy
        )
        render(file, analysis, folder, indices=[0], edits=Edits(masks), limits=limits)
        analysis.save(folder / ANALYSIS)
