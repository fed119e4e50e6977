"""Writing a fitted model's `model.json`."""

import json
from pathlib import Path
from typing import Any

import numpy as np


def write_model(folder: Path, model: dict[str, Any]) -> None:
    """One top-level key a line, with arrays rounded to the digits that matter."""
    rounded = json.loads(
        json.dumps(model, default=lambda array: np.asarray(array).tolist()),
        parse_float=lambda number: float(f"{float(number):.6g}"),
    )
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in rounded.items()]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
