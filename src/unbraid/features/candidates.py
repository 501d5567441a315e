"""Choose the few earlier messages that a model will weigh as each message's parent."""

from collections.abc import Callable

import numpy as np

from unbraid.features.lookback import Lookback
from unbraid.features.rows import NO_CANDIDATE
from unbraid.features.table import Array


def _by_people_and_words(back: Lookback) -> Array:
    """Recent messages, those of people whom the speaker talks with, and those with shared words."""
    partner = (back.i_addressed + back.addressed_me)[back.speaker_cell] > 0
    return (
        -np.log1p(back.lags)
        + 3.0 * (back.mine | back.i_name) * (back.later < 4)
        + 1.5 * back.names_me
        + 1.0 * partner * (back.later < 2)
        + 0.8 * np.minimum(back.overlap, 2)
        + 0.3 * (back.later == 0)
    )


#: Each gives every message in the window a priority. The highest become candidates.
RANKINGS: dict[str, Callable[[Lookback], Array]] = {"people_and_words": _by_people_and_words}


def choose_candidates(back: Lookback, ranking: str, count: int) -> tuple[Array, Array]:
    """Return the candidates' lags, and which of them the platform's own links leave open.

    Both are (children, count). A given parent, or the messages of a given thread, come before any
    others. If those are out of reach only lag 0 is open: the graph that the model sees is cut
    there, and the output keeps the given link all the same.
    """
    given_lag = back.table.given_lag[back.children, None]
    given_thread = back.table.given_thread[back.children, None]
    is_free = (given_lag == NO_CANDIDATE) & (given_thread <= 0)
    in_thread = np.abs(back.table.given_thread).take(back.others) == given_thread
    given = np.where(given_lag == NO_CANDIDATE, in_thread, back.lags == given_lag)
    given &= back.earlier & ~is_free
    given[:, 0] = ~given.any(1)

    priority = np.where(back.earlier, RANKINGS[ranking](back) + 20.0 * given, -np.inf)
    priority[:, 0] = np.inf
    lags = np.sort(np.argpartition(-priority, count - 1, axis=1)[:, :count], axis=1)
    real = back.earlier[back.each, lags] | (lags == 0)
    return np.where(real, lags, NO_CANDIDATE), real & (is_free | given[back.each, lags])
