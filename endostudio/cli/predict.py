"""`endostudio predict`: a model's answers for stills, with no server and no torch."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np
from PIL import Image

from endostudio.cli.progress import progress_bar
from endostudio.vision.decoding import read_stills
from endostudio.vision.errors import BadInput
from endostudio.vision.formats import FolderSink
from endostudio.vision.formats.writers.table import table
from endostudio.vision.pipeline.batch import media_in
from endostudio.vision.pipeline.staging import staged
from endostudio.vision.serving.admission import admit
from endostudio.vision.serving.findings import class_mask
from endostudio.vision.serving.loading import load_classifier, load_outliner
from endostudio.vision.types import Progress, Rgb

TABLE = "predictions.csv"


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("source", metavar="INPUT", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR")
def predict(model: Path, source: Path, out: Path) -> None:
    """Run a model on a still, or on a folder of stills. For research use.

    Writes DIR/<stem>.png, where 0 is background and a label is its class index plus 1, or
    DIR/predictions.csv for a classifier.
    """
    if not source.exists():
        raise BadInput("The input does not exist.")
    if out.exists() and not out.is_dir():
        raise BadInput("--out must be a folder, and is a file.")
    card, files = admit(model), media_in(source)
    if card.features:
        raise BadInput("This model reads measurements, not pictures: use it in its project.")
    with progress_bar() as progress, staged(out) as scratch:
        if card.output == "classes":
            _write_classes(model, _pictures(files, progress), scratch)
        else:
            _require_free_names(files, out)
            _write_masks(model, _pictures(files, progress), scratch)
    click.echo(f"{len(files):,} done. The results are in {out}.")


def _pictures(files: list[Path], progress: Progress) -> Iterator[tuple[Path, Rgb]]:
    for position, file in enumerate(files):
        progress("Running the model", position / len(files))
        try:
            picture, *more = islice(read_stills(file), 2)
        except BadInput as error:
            raise BadInput(f"{file.name}: {error}") from None
        if more:
            raise BadInput(f"{file.name} has several pages. Save each as a file of its own.")
        yield file, picture


def _require_free_names(files: list[Path], out: Path) -> None:
    ((stem, count),) = Counter(file.stem.casefold() for file in files).most_common(1)
    if count > 1:
        raise BadInput(f"Several inputs are called {stem}, so their masks would have one name.")
    if out.resolve() == files[0].resolve().parent:
        raise BadInput("The masks could replace the input. Give another folder as --out.")


def _write_masks(model: Path, pictures: Iterator[tuple[Path, Rgb]], out: Path) -> None:
    outliner = load_outliner(model)
    numbers = map(outliner.card.number_of, range(len(outliner.card.labels)))
    depth = np.min_scalar_type(max(numbers))
    for file, picture in pictures:
        Image.fromarray(class_mask(outliner, picture).astype(depth)).save(out / f"{file.stem}.png")


def _write_classes(model: Path, pictures: Iterator[tuple[Path, Rgb]], out: Path) -> None:
    classifier = load_classifier(model)
    with table(FolderSink(out), TABLE, ["file", "label", "score"], "utf-8") as add_row:
        for file, picture in pictures:
            chances = classifier.probabilities(picture)
            label = classifier.card.labels[int(chances.argmax())]
            add_row({"file": file.name, "label": label.name, "score": f"{chances.max():.4f}"})
