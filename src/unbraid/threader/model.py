"""A linking model at run time: its sentence vectors and its ONNX passes."""

from collections.abc import Sequence
from pathlib import Path

from unbraid.errors import ModelError
from unbraid.threader.folder import checked, read_config
from unbraid.threader.session import open_session
from unbraid.threader.table import Array, Table
from unbraid.threader.vectors import Embedder, load_embedder


class Model:
    """Loads a model folder.

    Args:
        embedder: Stands in for the one that the folder names, for instance to add a cache.
    """

    def __init__(self, folder: Path, embedder: Embedder | None = None) -> None:
        self.config = read_config(folder)
        self._sessions = {
            name: open_session(checked(folder, self.config, f"{name}.onnx"))
            for name in self.config.passes
        }
        self._embedder = embedder or load_embedder(self.config.backbone)
        for name in self._sessions:
            width = self._sessions[name].get_inputs()[0].shape[-1]
            if not width == self.config.vector_width == self._embedder.width:
                raise ModelError(f"{folder} is damaged: its backbone's vectors do not fit it")

    def embed(self, texts: Sequence[str]) -> Array:
        return self._embedder.embed(texts)

    def run(self, name: str, inputs: Table) -> Array:
        """Return one pass's logits, shaped (children, candidates)."""
        session = self._sessions[name]
        feed = {entry.name: inputs[entry.name][None] for entry in session.get_inputs()}
        return session.run(None, feed)[0][0]
