import pytest

from unbraid import Threader
from unbraid.threader.parallel import pool


@pytest.fixture(scope="session")
def two_passes():
    return Threader.from_pretrained("accurate")


@pytest.fixture
def worker_steps(monkeypatch):
    """Leave every step of a run with `jobs` to its workers, and list the names of those steps."""
    steps, run, wait_for = [], pool.Worker.run, pool.Pool._wait_for

    def listed(worker, step, arguments):
        steps.extend([step.__name__] if arguments else [])
        return run(worker, step, arguments)

    def only_wait(self, result):
        return result.result(timeout=120) if self._workers else wait_for(self, result)

    monkeypatch.setattr(pool, "THRESHOLD", 0)
    monkeypatch.setattr(pool.Worker, "run", listed)
    monkeypatch.setattr(pool.Pool, "_wait_for", only_wait)
    return steps
