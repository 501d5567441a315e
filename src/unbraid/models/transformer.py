"""Sentence vectors from the multilingual transformer that ships in the wheel."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unbraid.features.rows import MATCH_WIDTH
from unbraid.models.backbone import Backbone, Reading, by_length
from unbraid.models.multilingual import SUBJECT_WIDTH, ChatVectors, Floats, unit
from unbraid.models.session import open_session

TRANSFORMER = "multilingual-transformer"
#: The file that marks a folder as holding chat layers.
CHAT_LAYERS = "chat.onnx"
MEANING_WIDTH = 384


class TransformerVectors:
    """An `Embedder` that gives the backbone's own sentence vector: what a text means."""

    name, width = TRANSFORMER, MEANING_WIDTH

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone

    def embed(self, texts: Sequence[str]) -> Floats:
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self._vectors(list(rows), self._backbone.read(list(rows)))
        return vectors[[rows[text] for text in texts]]

    def _vectors(self, texts: Sequence[str], readings: Sequence[Reading]) -> Floats:
        """Return the vectors of texts that the backbone has read."""
        return unit(_meanings(readings))


class TunedVectors(TransformerVectors):
    """The same, followed by what the chat layers in a folder make of the backbone's reading.

    | Part | Width | What it is |
    |---|---|---|
    | Meaning | 384 | As above. Questions and search use it, and tuning never changes it |
    | Subject | 128 | The static vector, tuned so that the messages of one thread are alike |
    | Kinds of phrase | 46 | As in `ChatVectors` |
    | As a reply, as a parent | 64 each | Their product says how well one text answers another |
    """

    width = MEANING_WIDTH + ChatVectors.width + 2 * MATCH_WIDTH

    def __init__(self, backbone: Backbone, folder: Path, *, device: str = "cpu") -> None:
        super().__init__(backbone)
        self.name, self._static = str(folder), ChatVectors()
        self._session = open_session(folder / CHAT_LAYERS, threads=1, device=device)

    def _vectors(self, texts: Sequence[str], readings: Sequence[Reading]) -> Floats:
        static, kinds = np.hsplit(self._static.embed(texts), [SUBJECT_WIDTH])
        meaning = _meanings(readings)

        def run(rows: list[int]) -> list[Floats]:
            states = np.stack([readings[row].states for row in rows])
            feed = {"states": states, "meaning": meaning[rows], "static": static[rows]}
            return list(self._session.run(None, feed)[0])

        found = by_length(run, [len(r.states) for r in readings], self._backbone.threads)
        tuned = np.array(found, np.float32).reshape(-1, SUBJECT_WIDTH + 2 * MATCH_WIDTH)
        change, match = np.hsplit(tuned, [SUBJECT_WIDTH])
        return np.hstack([unit(meaning), unit(static + change), kinds, match])


def has_meaning(backbone: str) -> bool:
    """Whether the vectors of this `backbone` open with those of `TransformerVectors`."""
    return backbone == TRANSFORMER or is_tuned(backbone)


def is_tuned(backbone: str) -> bool:
    """Whether this `backbone` is a folder of chat layers."""
    return Path(backbone, CHAT_LAYERS).is_file()


def _meanings(readings: Sequence[Reading]) -> Floats:
    return np.array([r.meaning for r in readings], np.float32).reshape(-1, MEANING_WIDTH)
