"""Rules for taking files in, the same on the server and on a hospital's own computer."""

import re
from pathlib import PurePath

from endostudio.vision.errors import BadInput

# Asking for a digit and no space turns away names typed out of habit.
PSEUDONYM_PATTERN = r"(?=.*[0-9])[A-Za-z0-9][A-Za-z0-9._\-]{0,39}"
PSEUDONYM_RULE = (
    "A pseudonym is a study code such as LAR-014: up to 40 letters, digits, dots, dashes or "
    "underscores, with at least one digit. Never enter a name."
)

_UNFINISHED_SUFFIXES = {".part", ".partial", ".filepart", ".crdownload", ".tmp"}
_INDEX_FILES = {"thumbs.db", "desktop.ini", "dicomdir"}


def is_pseudonym(text: str) -> bool:
    return re.fullmatch(PSEUDONYM_PATTERN, text) is not None


def checked_pseudonym(text: str) -> str:
    if not is_pseudonym(text.strip()):
        raise BadInput(PSEUDONYM_RULE)
    return text.strip()


def is_clutter(relative: PurePath) -> bool:
    """What copying programs and file managers leave about."""
    return (
        any(part.startswith((".", "~")) for part in relative.parts)
        or relative.name.lower() in _INDEX_FILES
        or relative.suffix.lower() in _UNFINISHED_SUFFIXES
    )
