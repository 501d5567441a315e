"""Group the questions that ask the same, which gives a community's FAQ."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from unbraid.features.table import Array
from unbraid.insights.finding import Question
from unbraid.insights.keywords import have_subjects
from unbraid.insights.wording import wording

#: The least cosine of two questions that ask the same: with their meanings, and by subject alone.
_SAME_MEANING, _SAME_SUBJECT = 0.74, 0.8
#: A message that is less likely to ask is often a helper's question, and those recur most.
_SURELY_ASKS = 0.6
_ROWS_AT_ONCE = 512


def repeated(questions: Iterable[Question]) -> list[Question]:
    """Return the questions that several people asked, with their `group` set.

    The largest groups come first, and then the most surely answered. Each opens with the question
    that has its best answer, and has at most one question of each person and of each thread.
    """
    asked = [each for each in questions if each.asks >= _SURELY_ASKS]
    # "How long?" and "is that right?" mean something else each time.
    telling = have_subjects([each.text for each in asked])
    asked = [each for each, tells in zip(asked, telling, strict=True) if tells]
    if not asked:
        return []
    vectors, least = _vectors(asked)
    clusters = _clusters(vectors, least)
    groups = [_chosen([asked[at] for at in members], vectors[members]) for members in clusters]
    groups = [group for group in groups if len(group) > 1]
    groups.sort(key=lambda group: (len(group), group[0].answer_confidence), reverse=True)
    return [replace(each, group=n) for n, group in enumerate(groups, 1) for each in group]


def _vectors(asked: Sequence[Question]) -> tuple[Array, float]:
    """Return a vector of unit length for each question, and the cosine of two that ask the same.

    The transformer reads only the start of a text, which may be a greeting. The subject covers it
    all, but cannot tell "how do I buy it" from "why can't I buy it".
    """
    blocks = (asked[at : at + _ROWS_AT_ONCE] for at in range(0, len(asked), _ROWS_AT_ONCE))
    subjects = np.vstack([wording([each.text for each in block]).subjects for block in blocks])
    if any(each.vector is None for each in asked):
        return subjects, _SAME_SUBJECT
    both = np.hstack([subjects, np.array([each.vector for each in asked], np.float32)])
    return both / np.float32(2**0.5), _SAME_MEANING


def _clusters(vectors: Array, least: float) -> Iterator[Array]:
    """Yield the rows near one row. Unlike a chain of neighbours, that cannot drift off."""
    blocks = np.split(vectors, range(_ROWS_AT_ONCE, len(vectors), _ROWS_AT_ONCE))
    n_near = np.concatenate([(block @ vectors.T >= least).sum(1) for block in blocks])
    free = n_near > 1
    for centre in np.argsort(-n_near, kind="stable"):
        if free[centre]:
            (members,) = (free & (vectors @ vectors[centre] >= least)).nonzero()
            free[members] = False
            yield members


def _chosen(group: list[Question], vectors: Array) -> list[Question]:
    """Return the questions that count, led by the one most typical and most surely answered."""
    typical = vectors @ vectors.mean(0)

    def merit(at: int) -> tuple[bool, float]:
        question = group[at]
        return question.status == "answered", question.answer_confidence * typical[at] ** 4

    kept, met = [], set[tuple[str | None, ...]]()
    for at in sorted(range(len(group)), key=merit, reverse=True):
        own = {(group[at].speaker_id,), (group[at].channel, group[at].thread or group[at].id)}
        if met.isdisjoint(own):
            kept.append(at)
            met |= own
    return [group[at] for at in [kept[0], *sorted(kept[1:])]]
