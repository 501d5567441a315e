"""ONNX Runtime sessions."""

from pathlib import Path
from typing import Any

from unbraid.errors import ModelError


def open_session(path: Path, *, threads: int = 0) -> Any:
    """Open an ONNX file on the CPU. With `threads` at 0, ONNX Runtime picks the number."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle workers would otherwise spin on the cores that numpy needs between calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no base class.
        raise ModelError(f"{path} is damaged: ONNX Runtime cannot load it") from error
