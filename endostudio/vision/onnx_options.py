"""How our ONNX Runtime sessions use the processor."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from onnxruntime import SessionOptions


def session_options(threads: int) -> "SessionOptions":
    """With 0 threads, every core is used."""
    import onnxruntime  # Late, as most processes run no model.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # The cores are shared with the server and the decoders: idle threads must not spin.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options
