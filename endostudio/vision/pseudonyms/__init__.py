"""Which texts may be a patient's pseudonym, the same on the server and in `endostudio upload`."""

from endostudio.vision.pseudonyms.identifiers import Identifier
from endostudio.vision.pseudonyms.pattern import Pattern
from endostudio.vision.pseudonyms.rule import PseudonymRule, Questioned
from endostudio.vision.pseudonyms.syntax import (
    PSEUDONYM_REGEX,
    PSEUDONYM_RULE,
    checked_pseudonym,
    is_well_formed,
)

__all__ = [
    "PSEUDONYM_REGEX",
    "PSEUDONYM_RULE",
    "Identifier",
    "Pattern",
    "PseudonymRule",
    "Questioned",
    "checked_pseudonym",
    "is_well_formed",
]
