from pathlib import Path

import onnxruntime


def session(model: Path, *, keep_memory: bool = False) -> onnxruntime.InferenceSession:
    """On one thread: these networks are too small to share out, and the stages run side by side."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Keeping memory between runs is quicker, but grows without end if inputs come in many sizes.
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = keep_memory
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
