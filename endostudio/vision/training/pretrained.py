"""Weights to start from. Only safetensors are read, as other checkpoints can run code."""

from pathlib import Path

from endostudio.vision.errors import BadInput

FILES = ["config.json", "model.safetensors"]


class Unavailable(BadInput):
    """The weights are neither in the models folder nor to be had from Hugging Face."""


def weights_of(name: str, models_dir: Path) -> Path:
    """A folder with `FILES`: `models_dir/name` if it is there, or else Hugging Face's copy."""
    if _is_whole(models_dir / name):
        return models_dir / name
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()
    missing = Unavailable(
        f"The pretrained weights {name} could not be downloaded from Hugging Face. "
        f"Put their {' and '.join(FILES)} in the data folder, under models/{name}."
    )
    try:
        folder = Path(snapshot_download(name, allow_patterns=FILES))
    except Exception as error:  # The hub's own errors, and those of its HTTP client.
        raise missing from error
    if not _is_whole(folder):
        raise missing
    return folder


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in FILES)
