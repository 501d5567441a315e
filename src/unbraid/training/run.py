"""A run's folder: one run at a time, and resumed only with the same data and settings."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from accelerate import PartialState
from filelock import FileLock, Timeout

from unbraid.errors import OutputError, TrainingError
from unbraid.files import write_whole
from unbraid.training.checkpoint import NAME

_STATE = "training"
_IDENTITY = "run.json"


@contextmanager
def open_run(output: Path, identity: Mapping[str, Any]) -> Iterator[Path]:
    """Claim `output` for a run, and yield the folder in it for checkpoints and logs.

    Args:
        identity: JSON values that say what the run is. A later run must give the same.
    """
    state, processes = output / _STATE, PartialState()
    identity = json.loads(json.dumps({**identity, "processes": processes.num_processes}))
    if not processes.is_main_process:
        processes.wait_for_everyone()
        yield state
        return
    try:
        if output.exists() and not state.is_dir() and any(output.iterdir()):
            raise TrainingError(f"{output} is not empty and holds no run; choose another folder")
        state.mkdir(parents=True, exist_ok=True)
        lock = FileLock(state / "lock", timeout=0).acquire()
    except Timeout:
        raise TrainingError(f"another run is using {output}") from None
    except OSError as error:
        raise OutputError(f"cannot write {output}: {error.strerror}") from error
    with lock:
        if any(state.rglob(NAME)):
            _check_same(state / _IDENTITY, identity, output)
        else:
            write_whole(state / _IDENTITY, json.dumps(identity, indent=2).encode())
        processes.wait_for_everyone()
        yield state


def _check_same(path: Path, identity: dict[str, Any], output: Path) -> None:
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise TrainingError(f"{path} is damaged, so the run cannot be resumed") from error
    if changed := list(_differences(earlier, identity)):
        raise TrainingError(
            f"{output} holds a run with other data or settings ({', '.join(changed)}); "
            "restore them to resume, or choose another folder"
        )


def _differences(earlier: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    """Name the earlier settings that changed. Ones added by a later release do not count."""
    for name, before in earlier.items():
        after = now.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from (f"{name}.{inner}" for inner in _differences(before, after))
        elif before != after:
            yield name
