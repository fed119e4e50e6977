"""Rules for taking files in, the same on the server and on a hospital's own computer."""

import re
from pathlib import PurePath

from endostudio.vision.errors import BadInput

# Asking for a digit and no space turns away names typed out of habit.
PSEUDONYM_PATTERN = r"(?=.*[0-9])[A-Za-z0-9][A-Za-z0-9._\-]{0,39}"
PSEUDONYM_RULE = (
    "A pseudonym is a study code such as LAR-014: up to 40 letters, digits, dots, dashes or "
    "underscores, with a digit, no date and at most one word. Never enter a name."
)
# Recorders name their folders like Rossi_Mario_19560312.
_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE_ORDERS = ((_YEAR, _MONTH, _DAY), (_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR))
_DATE = "|".join(rf"(?<!\d){'[._-]?'.join(order)}(?!\d)" for order in _DATE_ORDERS)
_TWO_WORDS = r"[A-Za-z]{4}[^A-Za-z]+[A-Za-z]{4}|[A-Z][a-z]{3,}[A-Z][a-z]{3}"

_UNFINISHED_SUFFIXES = {".part", ".partial", ".filepart", ".crdownload", ".tmp"}
_INDEX_FILES = {"thumbs.db", "desktop.ini", "dicomdir"}


def is_pseudonym(text: str) -> bool:
    return bool(re.fullmatch(PSEUDONYM_PATTERN, text)) and not re.search(
        f"{_DATE}|{_TWO_WORDS}", text
    )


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
