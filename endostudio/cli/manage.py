from pathlib import Path

import click

from endostudio.cli.site import data_dir_option, start_django
from endostudio.config import data_folder


@click.command(context_settings={"ignore_unknown_options": True})
@data_dir_option(data_folder.DEFAULT)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(data_dir: Path, arguments: tuple[str, ...]) -> None:
    """Run a Django command, such as `changepassword EMAIL`."""
    start_django(data_dir)
    from django.core.management import execute_from_command_line

    execute_from_command_line(["endostudio manage", *arguments])
