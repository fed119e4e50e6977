"""The option of every command that reads annotations."""

import click

empty_option = click.option(
    "--empty",
    "keep_empty",
    type=click.Choice(["leave-out", "no-finding"]),
    default="leave-out",
    show_default=True,
    callback=lambda context, option, choice: choice == "no-finding",
    help="What becomes of images that are listed with no shapes, as CVAT lists unopened frames.",
)
