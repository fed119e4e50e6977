from pathlib import Path

import click

from endostudio.cli.progress import progress_bar
from endostudio.config import data_folder
from endostudio.vision.assist.sam import is_installed
from endostudio.vision.assist.sam.installing import DEFAULT_SOURCE, install


@click.group()
def models() -> None:
    """Manage the models that are too large to come with Endostudio."""


@models.command()
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=data_folder.DEFAULT,
    envvar="ENDOSTUDIO_DATA_DIR",
    show_default=True,
    show_envvar=True,
    help="The server's data folder.",
)
@click.option(
    "--source",
    metavar="NAME_OR_FOLDER",
    help="A name on Hugging Face, a folder of its files, or another machine's models/sam.  "
    f"[default: {DEFAULT_SOURCE}]",
)
@click.option("--force", is_flag=True, help="Replace the model if it is already there.")
def fetch(data_dir: Path, source: str | None, force: bool) -> None:
    """Prepare SAM 2.1, which turns a box or a click into an outline."""
    folder = data_folder.prepare(data_dir) / "models" / "sam"
    if is_installed(folder) and not force:
        click.echo(f"A model is already in {folder}. Use --force to replace it.")
        return
    with progress_bar() as progress:
        install(source or DEFAULT_SOURCE, folder, progress)
    click.echo(f"The model is ready in {folder}.")
