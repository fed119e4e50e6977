from pathlib import Path

import onnxruntime


def session(model: Path) -> onnxruntime.InferenceSession:
    """On one thread: these networks are too small to share out, and the stages run side by side."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Pictures come in many sizes, and a plan or an arena for each would only ever grow.
    options.enable_mem_pattern = False
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
