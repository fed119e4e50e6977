from pathlib import Path

import click

from endostudio.cli.site import data_dir_option, port_option, serve_until_stopped, start_django
from endostudio.config import data_folder


@click.command()
@data_dir_option(data_folder.DEFAULT)
@port_option
def serve(data_dir: Path, port: int) -> None:
    """Run the web server and its workers on this machine."""
    start_django(data_dir)
    from django.urls import reverse

    from endostudio.config import server
    from endostudio.platform.services.first_start import setup_key

    with server.running(port) as address:
        if key := setup_key():
            link = address + reverse("setup", args=[key])
            click.echo(f"Create the administrator with this one-time link:\n  {link}")
        serve_until_stopped(address)
