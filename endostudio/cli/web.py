from pathlib import Path

import click

from endostudio.cli import site
from endostudio.config import data_folder


@click.command()
@site.data_dir_option(data_folder.DEFAULT)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@site.port_option
@click.option(
    "--threads", type=click.IntRange(1, 64), default=8, show_default=True, help="Requests at once."
)
def web(data_dir: Path, host: str, port: int, threads: int) -> None:
    """Run only the web server."""
    site.start_django(data_dir)
    from endostudio.config import server

    with server.prepared(), server.sweeping([], server.WEB):
        address = server.start_web(port, host, threads)
        site.offer_setup(address)
        site.serve_until_stopped(address)
