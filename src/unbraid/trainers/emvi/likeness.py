"""How alike two messages are in subject, once what is usual in their chat is taken out."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from unbraid.features.config import FeatureConfig
from unbraid.features.rows import MessageRows
from unbraid.features.table import Array

# A negative is not put to the people whom the true text names, so these would give it away.
_NAME_CUES = ("addresses", "addresses_outright", "people_named")
_RIDGE = 10.0


@dataclass(frozen=True)
class Usual:
    """What a chat's messages are like, whatever they are about.

    Attributes:
        cues, vector: The means of the message cues and of the sentence vectors.
        form: What each text cue adds to a vector, (cues, width). Two questions or two links have
            like vectors, and with that left in, a thread's start would pass for a reply to the
            start before it.
    """

    features: FeatureConfig
    cues: Array
    vector: Array
    form: Array

    @classmethod
    def of(cls, rows: MessageRows, features: FeatureConfig) -> "Usual":
        mean, vectors = rows.cues.mean(0), features.subjects(rows.vectors)
        cues = _text_cues(rows.cues - mean, features) * vectors.any(1, keepdims=True)
        spread = cues.T @ cues + _RIDGE * np.eye(cues.shape[1], dtype=np.float32)
        form = np.linalg.solve(spread, cues.T @ (vectors - vectors.mean(0)))
        return cls(features, mean, vectors.mean(0), form)


class Text:
    """The rows' text, less what is usual.

    Attributes:
        cues: The text cues, (rows, cues).
    """

    def __init__(self, rows: MessageRows, usual: Usual) -> None:
        self.cues = _text_cues(rows.cues - usual.cues, usual.features)
        vectors = usual.features.subjects(rows.vectors)
        has_vector, vectors = vectors.any(1, keepdims=True), vectors - usual.vector
        # The length is taken first, so a message that is all form is like no other.
        length = np.sqrt(np.square(vectors).sum(1, keepdims=True) + 0.01)
        self._vectors = (vectors - self.cues @ usual.form) * has_vector / length
        held = rows.rarity.nonzero()
        stems = np.unique(rows.words[held], return_inverse=True)[1]
        shape = len(rows), len(stems) + 1
        self._words = sparse.csr_array((rows.rarity[held], (held[0], stems)), shape)

    def likeness(self, texts: Array, parents: Array) -> Array:
        """Compare rows with their parents by words and by vectors: (*parents.shape, 2)."""
        words, vectors = self._words[texts], self._vectors[texts]
        columns = [
            (
                np.log1p((words * self._words[rows]).sum(1)),
                3 * (vectors * self._vectors[rows]).sum(1),
            )
            for rows in parents.T
        ]
        return np.array(columns, np.float32).transpose(2, 0, 1)


def _text_cues(cues: Array, features: FeatureConfig) -> Array:
    names, first = features.text_cues, len(features.history_cues)
    return cues[:, [first + n for n, name in enumerate(names) if name not in _NAME_CUES]]
