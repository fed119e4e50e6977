"""What the commands that run a site share."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]


def data_dir_option(default: Path) -> Callable[[Command], Command]:
    return click.option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=default,
        envvar="ENDOSTUDIO_DATA_DIR",
        show_default=True,
        help="Holds the database, the files and the secret key.",
    )


port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)


def start_django(data_dir: Path) -> None:
    """Through the environment, which workers inherit. Import models only after this."""
    import django

    os.environ["ENDOSTUDIO_DATA_DIR"] = str(data_dir.expanduser().resolve())
    os.environ["DJANGO_SETTINGS_MODULE"] = "endostudio.config.settings"
    django.setup()


def offer_setup(address: str) -> None:
    from django.conf import settings
    from django.urls import reverse

    from endostudio.platform.services.first_start import setup_key

    if key := setup_key():
        link = (settings.PUBLIC_URL or address) + reverse("setup", args=[key])
        click.echo(f"Create the administrator with this one-time link:\n  {link}")


def serve_until_stopped(address: str) -> None:
    run_until_stopped(f"Endostudio is running at {address}")


def run_until_stopped(news: str) -> None:
    click.echo(f"{news} (Ctrl-C stops it).")
    threading.Event().wait()
