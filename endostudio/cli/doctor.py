import os
import sys
from pathlib import Path

import click

from endostudio.cli import site
from endostudio.config import data_folder
from endostudio.vision.errors import BadInput


@click.command()
@site.data_dir_option(data_folder.DEFAULT)
@click.option(
    "--alive",
    metavar="PARTS",
    help="Only ask if these run on this machine, such as `sweeper` or `ingest,bulk,quick`.",
)
def doctor(data_dir: Path, alive: str | None) -> None:
    """Check the database, queue, storage, workers, GPU and models, and name each cure.

    It changes nothing, and ends with status 1 if it finds a fault.
    """
    has_server = any(os.environ.get(f"ENDOSTUDIO_DATABASE_URL{end}") for end in ("", "_FILE"))
    # Starting Django would make the folder, and an empty database in it.
    if not has_server and not (data_dir.expanduser() / "endostudio.sqlite3").is_file():
        raise BadInput(f"No site is in {data_dir}. Check --data-dir, or run `endostudio serve`.")
    site.start_django(data_dir)
    from endostudio.operations.doctor import examine, examine_own
    from endostudio.operations.doctor.finding import Level

    levels = set()
    for finding in examine() if alive is None else examine_own(alive.split(",")):
        levels.add(finding.level)
        click.echo(f"{finding.level:8} {finding.subject:15} {finding.text}")
        if finding.cure:
            click.echo(f"{'':24} Cure: {finding.cure}")
    sys.exit(1 if Level.FAULT in levels else 0)
