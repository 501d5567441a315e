"""Sentence vectors from the multilingual transformer that ships in the wheel."""

from collections.abc import Sequence

import numpy as np

from unbraid.models.backbone import Backbone
from unbraid.models.multilingual import Floats, unit

TRANSFORMER = "multilingual-transformer"
#: The leading dimensions, which are the backbone's own sentence vector, of unit length.
MEANING_WIDTH = 384


class TransformerVectors:
    """An `Embedder` that reads."""

    name, width = TRANSFORMER, MEANING_WIDTH

    def __init__(self, *, device: str = "cpu", threads: int = 1) -> None:
        self._backbone = Backbone(device=device, threads=threads)

    def embed(self, texts: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        meanings = [reading.meaning for reading in self._backbone.read(list(rows))]
        vectors = unit(np.array(meanings, np.float32).reshape(-1, self.width))
        return vectors[[rows[text] for text in texts]]
