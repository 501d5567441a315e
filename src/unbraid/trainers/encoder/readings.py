"""The backbone's readings of a corpus, kept on disk so that a stopped run need not read again."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from unbraid.models.backbone import Backbone, Reading
from unbraid.progress import tracked
from unbraid.training.vector_cache import digest

_CHUNK = 2_000


def read_all(backbone: Backbone, texts: Sequence[str], path: Path) -> list[Reading]:
    """Return each text's reading, from the file at `path` where it is there."""
    distinct, found = list(dict.fromkeys(texts)), {}
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=120)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS readings (key PRIMARY KEY, meaning, states)")
        firsts = range(0, len(distinct), _CHUNK)
        for first in tracked(firsts, "reading texts", len(firsts), unit="chunks"):
            chunk = distinct[first : first + _CHUNK]
            found |= {text: kept for text in chunk if (kept := _kept(store, text))}
            missing = [text for text in chunk if text not in found]
            new = dict(zip(missing, backbone.read(missing), strict=True))
            with store:
                rows = (
                    (digest(t), r.meaning.tobytes(), r.states.tobytes()) for t, r in new.items()
                )
                store.executemany("REPLACE INTO readings VALUES (?, ?, ?)", rows)
            found |= new
    return [found[text] for text in texts]


def _kept(store: sqlite3.Connection, text: str) -> Reading | None:
    query = "SELECT meaning, states FROM readings WHERE key = ?"
    if not (row := store.execute(query, (digest(text),)).fetchone()):
        return None
    meaning = np.frombuffer(row[0], np.float32)
    return Reading(meaning, np.frombuffer(row[1], np.int8).reshape(-1, len(meaning)))
