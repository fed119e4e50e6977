from collections.abc import Mapping

from endostudio.vision.errors import BadInput


class Conflict(BadInput):
    """The request was sound, but things changed since its sender last looked."""

    # Added to the API's answer, for a caller that can resolve the conflict.
    details: Mapping[str, object] = {}


class TooLarge(BadInput):
    """Input past a stated limit."""
