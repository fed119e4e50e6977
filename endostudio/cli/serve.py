from pathlib import Path

import click

from endostudio.cli import site
from endostudio.config import data_folder


@click.command()
@site.data_dir_option(data_folder.DEFAULT)
@site.port_option
def serve(data_dir: Path, port: int) -> None:
    """Run the web server and its workers on this machine."""
    site.start_django(data_dir)
    from endostudio.config import server

    with server.running(port) as address:
        site.offer_setup(address)
        site.serve_until_stopped(address)
