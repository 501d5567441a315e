"""ONNX Runtime sessions."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from unbraid.errors import ModelError

DEVICES = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def require_device(device: str) -> None:
    if device not in DEVICES:
        raise ModelError(f"the device must be {' or '.join(DEVICES)}, not {device!r}")


def require_provider(device: str) -> None:
    """Raise `ModelError` unless this build of ONNX Runtime can use the device."""
    import onnxruntime

    if DEVICES[device] not in onnxruntime.get_available_providers():
        raise ModelError(
            "this ONNX Runtime has no CUDA support: install onnxruntime-gpu in place of onnxruntime"
        )


def open_session(path: Path, *, threads: int = 0, device: str = "cpu") -> Any:
    """Open an ONNX file. With `threads` at 0, ONNX Runtime picks the number."""
    import onnxruntime

    if device == "cuda":
        # CUDA and cuDNN from pip are on no search path. What this prints is no part of the output.
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Idle workers would otherwise spin on the cores that numpy needs between calls.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # What a GPU cannot run falls to the CPU.
    providers = list(dict.fromkeys([DEVICES[device], DEVICES["cpu"]]))
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers)
    except Exception as error:  # Its errors share no base class.
        raise ModelError(f"{path} is damaged: ONNX Runtime cannot load it") from error
    if DEVICES[device] not in session.get_providers():
        raise ModelError("ONNX Runtime cannot start CUDA: check the GPU, its driver and cuDNN")
    return session
