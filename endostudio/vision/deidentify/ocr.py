"""RapidOCR's detector and recogniser. What is read goes to the caller, never to a log or a file."""

from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rapidocr
from omegaconf import DictConfig
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_rec import TextRecInput, TextRecognizer
from rapidocr.utils.log import logger

from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.runtime import session
from endostudio.vision.types import Rgb

_MODELS = Path(rapidocr.__file__).parent / "models"
_STEP = 32  # The detector takes multiples of this, and would stretch anything else to fit.

logger.disabled = True


class Ocr:
    def detect(self, picture: Rgb) -> list[Rect]:
        """What may be lines of text."""
        height, width = picture.shape[:2]
        padded = cv2.copyMakeBorder(
            picture[..., ::-1], 0, -height % _STEP, 0, -width % _STEP, cv2.BORDER_CONSTANT
        )
        boxes = self._detector(padded).boxes
        if boxes is None:
            return []
        return [Rect.around(*box.min(axis=0), *box.max(axis=0)) for box in boxes]

    def read(self, line: Rgb) -> tuple[str, float]:
        """The text of one line, and the recogniser's confidence."""
        if line.shape[0] > 1.5 * line.shape[1]:  # It runs up or down the screen.
            readings = (self.read(np.rot90(line, turns)) for turns in (1, -1))
            return max(readings, key=lambda reading: reading[1] * len(reading[0]))
        result = self._recogniser(TextRecInput(np.ascontiguousarray(line[..., ::-1])))
        return (result.txts or [""])[0], float(result.scores[0])

    @cached_property
    def _detector(self) -> TextDetector:
        limits = {"limit_type": "max", "limit_side_len": 4096}
        return TextDetector(_config("PP-OCRv6_det_small.onnx", box_thresh=0.45, **limits))

    @cached_property
    def _recogniser(self) -> TextRecognizer:
        # The default pads every line to 320 pixels, which triples the cost of a short one.
        shape = {"rec_img_shape": [3, 48, 64], "rec_batch_num": 1}
        return TextRecognizer(
            _config("PP-OCRv6_rec_small.onnx", lang_type="en", font_path=None, **shape)
        )


def _config(model: str, **settings: Any) -> Any:
    """Given a session, RapidOCR never looks for a model to download."""
    engine = {"engine_type": rapidocr.EngineType.ONNXRUNTIME, "session": session(_MODELS / model)}
    settings.update(engine)
    return DictConfig(settings, flags={"allow_objects": True})
