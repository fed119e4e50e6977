from pathlib import Path

import onnxruntime


def session(model: Path) -> onnxruntime.InferenceSession:
    """On one thread: these networks are too small to share out, and the stages run side by side."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Inputs come in many sizes, and a plan for memory would be kept for each.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
