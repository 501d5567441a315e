"""The one kind of small network that the question model is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from unbraid.features.table import Array


@dataclass(frozen=True)
class Network:
    """One hidden layer beside a linear model. It computes in float64, so that the rounding of a
    row's logits, which can vary with its batch, never shows.

    Attributes:
        names: Of its inputs, where they are cues.
        hidden: (inputs + 1, units), whose last row is the bias.
        output: (inputs + 1 + units, logits).
    """

    names: Sequence[str]
    hidden: Array
    output: Array

    def __call__(self, inputs: Array) -> Array:
        """Return the logits, (rows, logits), of the inputs, (rows, inputs)."""
        padded = np.hstack([inputs, np.ones((len(inputs), 1))])
        logits: Array = np.hstack([padded, np.maximum(padded @ self.hidden, 0)]) @ self.output
        return logits

    def of_cues(self, rows: Sequence[Mapping[str, float]]) -> Array:
        """Return the first logit of each row."""
        values = list(map(itemgetter(*self.names), rows))
        return self(np.array(values, np.float64).reshape(len(rows), len(self.names)))[:, 0]
