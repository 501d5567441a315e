"""Sentence vectors kept on disk, so that training embeds each text once."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from unbraid.errors import OutputError
from unbraid.files import cache_folder
from unbraid.models.embedders import BUILT_IN, Embedder, load_embedder

_CHUNK = 2_000
_SAMPLE = "Did the 2nd reply, naïve as it was, get through? 你好"


class CachedEmbedder:
    """Gives exactly the vectors of the embedder that it wraps. Stores digests, never text."""

    def __init__(self, embedder: Embedder, path: Path) -> None:
        self.name, self.width = embedder.name, embedder.width
        self._embedder, self._path, self._version = embedder, path, _version(embedder)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.empty((len(texts), self.width), np.float32)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=120)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
                for start in range(0, len(texts), _CHUNK):
                    self._fill(store, texts[start : start + _CHUNK], vectors[start:])
        except (OSError, sqlite3.Error) as error:
            raise OutputError(f"cannot use the vector cache {self._path}: {error}") from error
        return vectors

    def _fill(
        self, store: sqlite3.Connection, texts: Sequence[str], vectors: NDArray[np.float32]
    ) -> None:
        keys = [digest(f"{self._version}\n{text}") for text in texts]
        missing = []
        for index, key in enumerate(keys):
            if row := store.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone():
                vectors[index] = np.frombuffer(row[0], np.float32)
            else:
                missing.append(index)
        if missing:
            vectors[missing] = self._embedder.embed([texts[index] for index in missing])
            with store:
                rows = ((keys[index], vectors[index].tobytes()) for index in missing)
                store.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)


def cached_embedder(name: str) -> Embedder:
    """Load an embedder behind the cache in `cache_folder`."""
    embedder = load_embedder(name)
    if name in BUILT_IN:
        return embedder
    return CachedEmbedder(embedder, cache_folder() / "vectors.db")


def _version(embedder: Embedder) -> str:
    """Tell apart encoders of one name: by a sample's vector, and by the files of one on disk."""
    folder = Path(embedder.name)
    files = sorted(folder.rglob("*")) if folder.is_dir() else []
    stamps = [(file.name, file.lstat().st_size, file.lstat().st_mtime_ns) for file in files]
    return digest(f"{embedder.name}{stamps}{embedder.embed([_SAMPLE]).tolist()}").hex()


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).digest()
