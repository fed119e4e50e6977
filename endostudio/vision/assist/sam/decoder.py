"""The quick half of SAM."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from endostudio.vision.assist.sam.embedding import Embedding
from endostudio.vision.assist.sam.files import DECODER, IMAGE_SIDE, MASK_SIDE, open_graph
from endostudio.vision.assist.sam.polygon import polygon_of
from endostudio.vision.assist.types import Outline

Box = tuple[float, float, float, float]
"""Left, top, right and bottom."""
Click = tuple[float, float, bool]
"""x, y, and whether the place belongs to the object."""
Logits = NDArray[np.float32]

_CORNER_LABELS = 2, 3


class Decoder:
    """One may be shared between threads."""

    def __init__(self, folder: Path | str, threads: int = 2) -> None:
        self._graph = open_graph(Path(folder) / DECODER, threads)

    def outline(
        self, embedding: Embedding, box: Box | None, clicks: Sequence[Click] = ()
    ) -> Outline | None:
        masks, scores = self._decode(embedding, box, clicks)
        best = 0 if box or len(clicks) > 1 else 1 + scores[1:].argmax()
        return polygon_of(masks[best], embedding.size, [(x, y) for x, y, on in clicks if on])

    def _decode(
        self,
        embedding: Embedding,
        box: Box | None,
        clicks: Sequence[Click],
        earlier: Logits | None = None,
    ) -> tuple[Logits, NDArray[np.float32]]:
        """Four masks, and the overlap with the truth that SAM expects of each."""
        corners = [(*box[:2], _CORNER_LABELS[0]), (*box[2:], _CORNER_LABELS[1])] if box else []
        prompt = np.array([*corners, *clicks], np.float64)
        # SAM counts from the centre of the first pixel.
        points = prompt[:, :2] / embedding.size * IMAGE_SIDE - 0.5
        blank = np.zeros((MASK_SIDE, MASK_SIDE), np.float32)
        inputs = {
            "points": points.astype(np.float32),
            "labels": prompt[:, 2].astype(np.int64),
            "earlier_mask": blank if earlier is None else earlier,
            "has_earlier_mask": np.array(earlier is not None),
        }
        masks, scores = self._graph.run(None, embedding.features | inputs)
        return masks, scores
