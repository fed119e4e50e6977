"""Which of our four frame classes a label means."""

import re

from endostudio.vision.serving.card import ModelLabel
from endostudio.vision.types import Quality

NAMES = {
    Quality.INFORMATIVE: "Informative",
    Quality.BLURRED: "Blurred",
    Quality.SPECULAR: "Saliva or glare",
    Quality.UNDEREXPOSED: "Too dark",
}
_OTHER_NAMES = {
    Quality.INFORMATIVE: (),
    Quality.BLURRED: ("blur", "blurry"),
    Quality.SPECULAR: ("saliva", "glare", "specular reflections", "saliva/specular reflections"),
    Quality.UNDEREXPOSED: ("dark",),
}


def quality_of(label: ModelLabel) -> Quality | None:
    """By its code, or else by its name, whatever the case and punctuation."""
    for word in (label.code, label.name):
        for quality, name in NAMES.items():
            if _letters(word) in map(_letters, (quality, name, *_OTHER_NAMES[quality])):
                return quality
    return None


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", word.casefold())
