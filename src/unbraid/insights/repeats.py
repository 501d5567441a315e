"""Group the questions that ask the same, which gives a community's FAQ."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from unbraid.features.table import Array
from unbraid.insights.finding import Question

_SAME = 0.8
_ROWS_AT_ONCE = 512


def repeated(questions: Iterable[Question]) -> list[Question]:
    """Return the questions that several people asked, with their `group` set."""
    asked = [each for each in questions if each.vector is not None]
    if not asked:
        return []
    vectors = np.array([each.vector for each in asked], np.float32)
    groups = [[asked[at] for at in members] for members in _clusters(vectors)]
    groups = [group for group in groups if len({each.speaker_id for each in group}) > 1]
    groups.sort(key=len, reverse=True)
    return [replace(each, group=n) for n, group in enumerate(groups, 1) for each in group]


def _clusters(vectors: Array) -> Iterator[Array]:
    blocks = np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
    n_near = np.concatenate([(block @ vectors.T >= _SAME).sum(1) for block in blocks])
    free = n_near > 1
    for centre in np.argsort(-n_near, kind="stable"):
        if free[centre]:
            (members,) = (free & (vectors @ vectors[centre] >= _SAME)).nonzero()
            free[members] = False
            yield members
