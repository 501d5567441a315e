"""A queue of the model's steps, which the calling process and its workers both take from.

The caller keeps all the state, and takes a step itself whenever it would otherwise wait. So the
work is shared evenly whatever the model costs, and however the chat is divided into channels. It
also never waits for a worker to start, so a short chat loses nothing.
"""

import atexit
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, NamedTuple, TypeVar

from unbraid.models.embedders import n_cores
from unbraid.models.runner import Model
from unbraid.threader.origin import ModelOrigin
from unbraid.threader.parallel.worker import Worker

T = TypeVar("T")
#: Waits for a result.
Promise = Callable[[], T]

#: Workers start once this many messages are on their way to the model.
THRESHOLD = 1_000
# A worker that holds a second step need not wait for Python's lock in this process to get it.
_STEPS_HELD = 2


class _Task(NamedTuple):
    step: Callable[..., Any]
    arguments: tuple[Any, ...]
    result: Future[Any]


class Pool:
    """Runs functions of a model in `jobs` processes: this one, and `jobs - 1` workers.

    Args:
        origin: Where the workers load their own copies of the model from.

    Attributes:
        depth: How many batches a stream should start before it waits for the first.
    """

    def __init__(self, model: Model, origin: ModelOrigin | None = None, jobs: int = 1) -> None:
        self._model, self._origin, self._jobs = model, origin, jobs
        self.depth = 0 if jobs == 1 else _STEPS_HELD * (jobs - 1) + 1
        self._tasks = SimpleQueue[_Task | None]()
        self._workers: list[Worker] = []
        self._threads: list[Thread] = []
        self._failure: Exception | None = None
        self._n_messages = 0

    def expect(self) -> None:
        """Count a message that is on its way to the model, and start the workers if need be."""
        self._n_messages += 1
        if self._origin and self._jobs > 1 and self._n_messages >= THRESHOLD and not self._workers:
            self._start_workers(self._origin)

    def start(self, step: Callable[..., T], *arguments: Any) -> Promise[T]:
        """Queue `step(model, *arguments)`. Nothing may change the arguments afterwards."""
        self._tasks.put(task := _Task(step, arguments, Future()))
        return partial(self._wait_for, task.result)

    def close(self) -> None:
        """End the workers at once."""
        atexit.unregister(self.close)
        for worker in self._workers:
            worker.kill()
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            thread.join()
        for worker in self._workers:
            worker.close()

    def _wait_for(self, result: Future[T]) -> T:
        with suppress(Empty):
            while not result.done() and (task := self._tasks.get_nowait()):
                task.result.set_result(task.step(self._model, *task.arguments))
        if self._failure:
            raise self._failure
        return result.result()

    def _start_workers(self, origin: ModelOrigin) -> None:
        atexit.register(self.close)  # A program may exit with its stream half read.
        threads = max(n_cores() // self._jobs, 1)
        for _ in range(self._jobs - 1):
            self._workers.append(worker := Worker(origin, threads))
            for _ in range(_STEPS_HELD):
                (thread := Thread(target=self._feed, args=[worker], daemon=True)).start()
                self._threads.append(thread)
        if self._model.config.tokens:
            # torch's idle threads spin, so here too it must keep to its share of the cores.
            self._model = origin.load(threads=threads)

    def _feed(self, worker: Worker) -> None:
        """On a thread: once the worker has loaded its model, hand it one task after another."""
        task = None
        try:
            worker.run(bool, ())  # Any step will do to wait for that.
            while task := self._tasks.get():
                task.result.set_result(worker.run(task.step, task.arguments))
        except Exception as error:
            self._failure = error
            if task:
                task.result.set_exception(error)
