"""Sentence vectors. A text's vector never depends on the texts embedded beside it."""

import os
import re
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from unbraid.chat.words import UNSPACED
from unbraid.errors import ModelError
from unbraid.models import hub
from unbraid.models.backbone import Backbone
from unbraid.models.multilingual import ChatVectors, StaticVectors, unit
from unbraid.models.session import open_session
from unbraid.models.transformer import TRANSFORMER, TransformerVectors, TunedVectors, is_tuned

HASHED = "hashed"
MINILM = "Xenova/all-MiniLM-L6-v2"

_PINNED = {MINILM: "751bff37182d3f1213fa05d7196b954e230abad9"}
_ONNX_NAMES = ("onnx/model_quantized.onnx", "onnx/model.onnx")
_PIECE = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+|[^\w\s]")


class Embedder(Protocol):
    """Turns texts into vectors of about unit length, shaped (texts, width)."""

    name: str
    width: int

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


class HashedWords:
    """A signed, hashed bag of words, with the opening and closing words marked. Needs no files."""

    name = HASHED
    width = 256
    _MOST_WORDS = 32

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        codes: list[int] = []
        lengths = []
        for text in texts:
            words = _PIECE.findall(_plain(text).lower())[: self._MOST_WORDS] or [""]
            words += [f"^{words[0]}", f"{words[-1]}$"]
            codes += map(zlib.crc32, map(str.encode, words))
            lengths.append(len(words))
        hashes = np.array(codes, np.int64)
        cells = np.repeat(np.arange(len(texts)) * self.width, lengths) + hashes % self.width
        sums = np.bincount(cells, (hashes >> 30 & 2) - 1, len(texts) * self.width)
        return unit(sums.reshape(len(texts), self.width).astype(np.float32))


class SentenceEncoder:
    """A mean-pooled transformer in ONNX form, from the model hub or a folder.

    Each text runs alone. An int8 model scales its activations per batch, so batching would make
    a vector depend on its neighbours; on a CPU it saves little, and a thread per core takes over.
    """

    _MOST_TOKENS = 48

    def __init__(self, name: str, *, device: str = "cpu", threads: int = 0) -> None:
        from tokenizers import Tokenizer

        self.name, self._threads = name, threads or n_cores()
        revision = _PINNED.get(name)
        vocabulary = hub.fetch(name, ["tokenizer.json"], revision)
        weights = hub.fetch(name, _ONNX_NAMES, revision)
        self._session = open_session(weights, threads=1, device=device)
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # The library raises a bare Exception.
            raise ModelError(f"{vocabulary} is damaged: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._MOST_TOKENS)
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self.width = len(self._embed_one(""))

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        distinct = list(dict.fromkeys(texts))
        if len(distinct) < 4 or self._threads == 1:
            found = dict(zip(distinct, map(self._embed_one, distinct), strict=True))
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                found = dict(zip(distinct, pool.map(self._embed_one, distinct), strict=True))
        return unit(np.array([found[text] for text in texts], np.float32).reshape(-1, self.width))

    def _embed_one(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(_plain(text)).ids or [0]], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return states[0].mean(axis=0)


#: These need no download, and are too quick for a cache to pay.
BUILT_IN: dict[str, Callable[[], Embedder]] = {
    kind.name: kind for kind in (HashedWords, StaticVectors, ChatVectors)
}


def load_embedder(name: str, *, device: str = "cpu", threads: int = 0) -> Embedder:
    """Return a built-in embedder, or the sentence encoder with this hub id or in this folder."""
    if name in BUILT_IN:
        return BUILT_IN[name]()
    if name == TRANSFORMER:
        return TransformerVectors(Backbone(device=device, threads=threads or n_cores()))
    name = str(Path(name).resolve()) if Path(name).is_dir() else name
    if is_tuned(name):
        backbone = Backbone(device=device, threads=threads or n_cores())
        return TunedVectors(backbone, Path(name), device=device)
    return SentenceEncoder(name, device=device, threads=threads)


def _plain(text: str) -> str:
    """Return the start of the text, without the lone surrogates that tokenizers refuse."""
    return text[:400].encode("utf-8", "replace").decode()


def n_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
