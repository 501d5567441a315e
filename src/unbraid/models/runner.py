"""A linking model at run time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from unbraid.errors import ModelError, train_extra
from unbraid.features.inputs import PassInputs
from unbraid.features.rows import EncodedText
from unbraid.features.table import Array
from unbraid.models.config import ModelConfig
from unbraid.models.embedders import load_embedder
from unbraid.models.folder import checked, read_config
from unbraid.models.session import open_session, require_provider


class Model(Protocol):
    config: ModelConfig

    def encode(self, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
        """Return what it needs of each text. `bodies` are the texts without speakers' names."""
        ...

    def run(self, name: str, inputs: PassInputs[Array]) -> Array:
        """Return one pass's logits, shaped (children, candidates)."""
        ...


class OnnxModel:
    """A `message` model: sentence vectors, and an ONNX session for each pass."""

    def __init__(
        self, folder: Path, config: ModelConfig, *, device: str = "cpu", threads: int = 0
    ) -> None:
        self.config = config
        self._sessions = {
            name: open_session(
                checked(folder, config, f"{name}.onnx"), threads=threads, device=device
            )
            for name in config.passes
        }
        self._inputs = {
            name: [entry.name for entry in session.get_inputs()]
            for name, session in self._sessions.items()
        }
        self._embedder = load_embedder(config.backbone, device=device, threads=threads)
        if config.vector_width != self._embedder.width:
            raise ModelError(f"{folder} is damaged: its backbone's vectors do not fit it")

    def encode(self, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
        return EncodedText(self._embedder.embed(bodies), np.empty((len(texts), 0), np.int32))

    def run(self, name: str, inputs: PassInputs[Array]) -> Array:
        feed = {field: getattr(inputs, field)[None] for field in self._inputs[name]}
        return self._sessions[name].run(None, feed)[0][0]


def load_model(folder: Path, *, device: str = "cpu", threads: int = 0) -> Model:
    """Load a model to run on so many threads, or with 0 on every core."""
    config = read_config(folder)
    if config.tokens is None:
        require_provider(device)
        return OnnxModel(folder, config, device=device, threads=threads)
    from importlib.metadata import entry_points

    # A token model has no ONNX form. The torch half registers its runner in the package's metadata.
    with train_extra(f"the token model {folder}"):
        runner = entry_points(group="unbraid.runners")[config.encoder].load()
        return runner(folder, device=device, threads=threads)
