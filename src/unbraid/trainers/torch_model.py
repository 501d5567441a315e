"""Run a `token` model in the threader. It has no ONNX form, so this needs torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from unbraid.errors import ModelError
from unbraid.features.inputs import PassInputs
from unbraid.features.rows import EncodedText
from unbraid.features.table import Array
from unbraid.models.embedders import HashedWords
from unbraid.trainers.storage import load_linker
from unbraid.trainers.text import TextEncoder

_CHILDREN_AT_ONCE = 8


class TorchModel:
    """A `models.runner.Model`. With `threads` at 0, torch picks the number."""

    def __init__(self, folder: Path, *, device: str = "cpu", threads: int = 0) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise ModelError("torch cannot use CUDA: check the GPU, its driver and torch's build")
        linker, self.config = load_linker(folder)
        self._linker, self._device, self._threads = linker.to(device), device, threads
        self._text = TextEncoder(HashedWords(), self._linker)

    def encode(self, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
        return self._text(texts, bodies)

    def run(self, name: str, inputs: PassInputs[Array]) -> Array:
        batch = {
            field: torch.tensor(array, device=self._device)[None]
            for field, array in inputs._asdict().items()
        }
        parts = (batch[field].split(_CHILDREN_AT_ONCE, 1) for field in ("candidates", "pair_cues"))
        with torch.no_grad(), _on_threads(self._threads):
            logits = [
                self._linker.passes[name](batch | {"candidates": candidates, "pair_cues": cues})
                for candidates, cues in zip(*parts, strict=True)
            ]
        return torch.cat(logits, 1)[0].cpu().numpy()


@contextmanager
def _on_threads(count: int) -> Iterator[None]:
    """Set torch's thread count for a while. It is the whole process's, which may not be ours."""
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)
