"""A process that loads a model and runs its steps, and the caller's handle on it.

Pickled steps go to its standard input, and their results come back in the same order. It is a new
interpreter and not one of `multiprocessing`, which would run the caller's main script again. It
ends when its input does, and so never outlives the caller.
"""

import gc
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import IO, Any, cast

from unbraid.errors import UnbraidError
from unbraid.threader.origin import ModelOrigin


class Worker:
    """Starts the process. Several threads may call it at once."""

    def __init__(self, origin: ModelOrigin, threads: int) -> None:
        paths = os.pathsep.join(map(str, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
            pipesize=2**20,  # Room for a whole step.
            start_new_session=True,  # Ctrl-C is for the caller, which then ends its workers.
        )
        self._steps = cast(IO[bytes], self._process.stdin)
        self._results = cast(IO[bytes], self._process.stdout)
        self._sending, self._receiving = Lock(), Lock()
        pickle.dump((origin, threads), self._steps)

    def run(self, step: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Return `step(model, *arguments)`, or raise what that raised."""
        with self._sending:
            # If the process has gone, the cause is found by reading.
            with suppress(OSError):
                _send((step, arguments), self._steps)
            self._receiving.acquire()  # Taken in the order of sending, as the results will come.
        try:
            result = pickle.load(self._results)
        except (EOFError, pickle.UnpicklingError):
            raise UnbraidError(_cause_of_death(self._process.wait())) from None
        finally:
            self._receiving.release()
        if isinstance(result, Exception):
            raise result
        return result

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self._results.close()
        with suppress(OSError):  # A step may be left in the buffer.
            self._steps.close()


def tune_process() -> None:
    """Set up a process that does nothing but thread chat. A library's host is left as it is."""
    # A thread that feeds a worker would otherwise wait 5 ms for each turn.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000)
    # Once glibc has freed a block this large, it keeps smaller ones for the next batch's arrays
    # and does not hand them back to the system, to be faulted in again.
    bytes(30 * 2**20)


def serve() -> None:
    """Be the worker process."""
    tune_process()
    steps, results = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the results.
    model = None
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError), results:
        origin, threads = pickle.load(steps)
        while True:
            step, arguments = pickle.load(steps)
            try:
                model = model or origin.load(threads=threads)
                result = step(model, *arguments)
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                result = error
            _send(result, results)


def _send(value: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _cause_of_death(status: int) -> str:
    if status == -9:  # The signal with which the system frees memory.
        return "a worker process was killed, perhaps for lack of memory"
    return f"a worker process died with status {status}"
