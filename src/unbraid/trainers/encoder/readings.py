"""The backbone's readings of a corpus, kept on disk so that a run reads each text once."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from unbraid.chat.database import sqlite_errors
from unbraid.errors import OutputError
from unbraid.models.backbone import Backbone, Reading
from unbraid.models.embedders import n_cores
from unbraid.progress import tracked
from unbraid.training.run import Run
from unbraid.training.vector_cache import digest

_CHUNK = 2_000
_FILE = "readings.db"


class KeptReadings(Backbone):
    """A backbone that looks in the file at `path` first. Texts can be told from that file."""

    def __init__(self, path: Path, *, threads: int = 1) -> None:
        super().__init__(threads=threads)
        self.path = path

    def read(self, texts: Sequence[str]) -> list[Reading]:
        distinct, found = list(dict.fromkeys(texts)), dict[str, Reading]()
        firsts = range(0, len(distinct), _CHUNK)
        with (
            sqlite_errors(f"cannot use {self.path}", kind=OutputError),
            closing(sqlite3.connect(self.path, timeout=120)) as store,
        ):
            store.execute("CREATE TABLE IF NOT EXISTS readings (key PRIMARY KEY, meaning, states)")
            for first in tracked(firsts, "reading texts", len(firsts), unit="chunks"):
                chunk = distinct[first : first + _CHUNK]
                found |= {text: kept for text in chunk if (kept := _kept(store, text))}
                missing = [text for text in chunk if text not in found]
                found |= zip(missing, super().read(missing), strict=True)
                with store:
                    rows = (
                        (digest(text), *map(np.ndarray.tobytes, found[text])) for text in missing
                    )
                    store.executemany("REPLACE INTO readings VALUES (?, ?, ?)", rows)
        return [found[text] for text in texts]


def run_readings(run: Run) -> KeptReadings:
    """Return a backbone that keeps its readings in the run's folder, until `forget_readings`."""
    return KeptReadings(run.state / _FILE, threads=n_cores())


def forget_readings(run: Run) -> None:
    """Delete them, so that a model folder that is passed on gives away no text."""
    (run.state / _FILE).unlink(missing_ok=True)


def _kept(store: sqlite3.Connection, text: str) -> Reading | None:
    query = "SELECT meaning, states FROM readings WHERE key = ?"
    if not (row := store.execute(query, (digest(text),)).fetchone()):
        return None
    meaning = np.frombuffer(row[0], np.float32)
    return Reading(meaning, np.frombuffer(row[1], np.int8).reshape(-1, len(meaning)))
