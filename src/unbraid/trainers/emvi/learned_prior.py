"""Learn the prior of long channels from their own text, with no labels.

A message's text is taken to come from one hidden parent, or from the start of a thread. The weights
are those that, summed over parents, best tell its true text from others by the same speaker. That
finds how often, when and with what words this chat starts a thread. It cannot find the parent
within a thread, since all of a thread's messages fit the text. There the opening weights stay.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from unbraid.chat.mentions import NOBODY
from unbraid.features.config import FeatureConfig
from unbraid.features.rows import MessageRows, candidate_rows
from unbraid.features.table import Array
from unbraid.trainers.emvi.likeness import Text, Usual
from unbraid.trainers.emvi.posterior import shared_within

#: The log-weight of each of `_situations` before learning. They are rounded from a fit to labelled
#: Discord, Slack and Telegram, and for the starts IRC too.
OPENING = {
    "distance": -0.8,
    "age": -0.4,
    "stale": -0.3,
    "before_mine": -1.8,
    "own": -1.2,
    "own_age": 0.3,
    "own_previous": 0.7,
    "own_fresh": 2.2,
    "named": 1.3,
    "addressed": 0.7,
    "names_back": 1.2,
    "for_another": -0.7,
    "too_fresh": -2.4,
    "after_mine": 0.2,
    "asks": 0.5,
    "long": 0.9,
    "after_silence": 0.6,
    "start": -3.0,
    "start_if_absent": 1.3,
    "start_if_new": 1.0,
    "start_if_away": 1.2,
}
_OPENING = np.array([*OPENING.values()], np.float32)
#: From the same fit: what the reply's own text cues add to two of those weights, among parents.
#: A long reply reaches further back, and one that reacts is seldom to its own speaker.
_BY_REPLY = {
    "distance": {"words": 0.55},
    "own": {
        "words": 0.9,
        **dict.fromkeys(["opens_and", "attachment", "link", "wordless"], 0.55),
        **dict.fromkeys(["opens_yes", "opens_no", "opens_okay", "opens_praise"], -0.7),
        **dict.fromkeys(["opens_laughter", "opens_greeting", "opens_thanks"], -0.7),
        **dict.fromkeys(["holds_thanks", "holds_you"], -0.7),
    },
}
#: A reply that fits none of its candidates' words passes for a start, so their log-odds are cut.
_START_DISCOUNT = 0.5
# How firmly the weights of situations, likenesses and text cues are held to their opening values.
_PULLS = 30.0, 1.0, 10.0
_NEGATIVES, _CANDIDATES = 4, 16
#: A negative is at least so many messages from its turn, or it would be about the same thing.
_APART = 30


class _Weights(NamedTuple):
    """`cues` has three rows: for a start, for the speaker's own message, and for any candidate."""

    situations: Array
    likeness: Array
    cues: Array

    @classmethod
    def split(cls, flat: Array) -> "_Weights":
        situations, likeness, cues = np.split(flat.astype(np.float32), np.cumsum([len(OPENING), 2]))
        return cls(situations, likeness, cues.reshape(3, -1))

    def scores(self, situations: Array, likeness: Array, cues: Array) -> Array:
        """Return (..., rows, candidates). The texts' arrays may have a leading axis."""
        by_kind = _kinds(situations) * (cues @ self.cues.T)[..., None, :]
        return situations @ self.situations + likeness @ self.likeness + by_kind.sum(-1)


@dataclass(frozen=True)
class LearnedPrior:
    """What `learn_prior` found.

    Attributes:
        likeness_share: How much likeness counts among parents. It shows the thread more than the
            parent.
    """

    usual: Usual
    weights: _Weights
    likeness_share: float

    def __call__(self, rows: MessageRows, lags: Array) -> Array:
        """Return each candidate's log-weight, (rows, candidates)."""
        text, situations = Text(rows, self.usual), _situations(rows, lags, self.usual)
        likeness = text.likeness(np.arange(len(rows)), candidate_rows(lags)) * (lags > 0)[..., None]
        learned = self.weights.scores(situations, likeness, text.cues)
        learned[:, 0] -= _START_DISCOUNT
        parents = situations @ _OPENING + self.likeness_share * likeness @ self.weights.likeness
        for name, weights in _BY_REPLY.items():
            by_cue = np.array([weights.get(cue, 0) for cue in self.usual.features.message_cues])
            shift = (rows.cues - self.usual.cues) @ by_cue
            parents += situations[..., [*OPENING].index(name)] * shift[:, None]
        learned, parents = (np.where(lags < 0, -np.inf, some) for some in (learned, parents))
        return shared_within(learned, parents, lags > 0)


def learn_prior(
    rows: MessageRows,
    lags: Array,
    features: FeatureConfig,
    likeness_share: float,
    rng: np.random.Generator,
) -> LearnedPrior:
    """Fit the prior to some rows of long channels, whose candidates are `lags`."""
    usual = Usual.of(rows, features)
    text, situations = Text(rows, usual), _situations(rows, lags, usual)

    turns = np.flatnonzero(rows.position > 0)
    merit = np.where(lags == 0, np.inf, np.where(lags < 0, -np.inf, situations @ _OPENING))
    kept = turns[:, None], np.argsort(-merit[turns], axis=1, kind="stable")[:, :_CANDIDATES]
    situations, parents, lags = situations[kept], candidate_rows(lags)[kept], lags[kept]
    sources = np.array([turns, *(_negatives(rows, rng)[turns] for _ in range(_NEGATIVES))])
    likeness = np.array([text.likeness(some, parents) for some in sources]) * (lags > 0)[..., None]
    cues, kinds = text.cues[sources], _kinds(situations)

    sizes = len(OPENING), 2, 3 * cues.shape[-1]
    opening, pulls = np.r_[_OPENING, 1.0, 0.3, np.zeros(sizes[2])], np.repeat(_PULLS, sizes)

    def loss(flat: Array) -> tuple[float, Array]:
        scores = _Weights.split(flat).scores(situations, likeness, cues)
        scores = np.where(lags < 0, -np.inf, scores)
        true, whole = logsumexp(scores[0], axis=1), logsumexp(scores, axis=(0, 2))
        # For each score: its probability among all texts, less its posterior given the true one.
        slopes = np.exp(scores - whole[:, None])
        slopes[0] -= np.exp(scores[0] - true[:, None])
        by_kind = np.einsum("src,rck->ksr", slopes, kinds, optimize=True)
        gradient = [
            np.tensordot(slopes.sum(0), situations),
            np.tensordot(slopes, likeness, 3),
            np.tensordot(by_kind, cues).ravel(),
        ]
        pull = pulls * (flat - opening)
        value = (whole - true).sum(dtype=float) + pull @ (flat - opening) / 2
        return value, np.concatenate(gradient) + pull

    found = minimize(loss, opening, jac=True, method="L-BFGS-B", options={"maxiter": 30})
    return LearnedPrior(usual, _Weights.split(found.x), likeness_share)


def _kinds(situations: Array) -> Array:
    """Return whether each candidate is of each kind that `_Weights.cues` has a row for."""
    start, own = (situations[..., [*OPENING].index(name)] for name in ("start", "own"))
    return np.stack([start, own, np.ones_like(own)], -1)


def _negatives(rows: MessageRows, rng: np.random.Generator) -> Array:
    """Draw for each row another by its speaker, or failing that by anyone.

    With other people's text as negatives, a speaker's style would pass for a link to themselves.
    """
    speakers = np.cumsum(rows.position == 0) << 32 | rows.person
    order = np.argsort(speakers, kind="stable")
    first, stop = (speakers[order].searchsorted(speakers, side) for side in ("left", "right"))
    drawn, size = order[rng.integers(first, stop)], len(rows)
    return np.where(abs(drawn - np.arange(size)) > _APART, drawn, rng.integers(size, size=size))


def _situations(rows: MessageRows, lags: Array, usual: Usual) -> Array:
    """Describe who wrote each candidate, and when: (rows, candidates, len(OPENING))."""

    def cue(name: str, cues: Array = rows.cues) -> Array:
        return cues @ np.array([name == each for each in usual.features.message_cues], np.float32)

    parents, earlier, start = candidate_rows(lags), lags > 0, lags == 0
    them, me, target = rows.person[parents], rows.person[:, None], rows.addressed[parents]
    own, other = earlier & (them == me), earlier & (them != me)
    stale = np.zeros_like(earlier)
    for column in range(1, lags.shape[1]):
        stale[:, column + 1 :] |= them[:, column + 1 :] == them[:, column, None]
    seconds = (rows.clock[:, None] - rows.clock[parents]).clip(0)
    age, new = np.log1p(np.nan_to_num(seconds) / 60), cue("speaker_is_new")[:, None]
    away = np.where(new, 2.0, np.minimum(1.4 * cue("speaker_away_time")[:, None], 2.4))
    found = {
        "distance": np.log(np.maximum(lags, 1)),
        "age": age,
        "stale": earlier & stale,
        "before_mine": earlier & (own.cumsum(1) > own),
        "own": own,
        "own_age": own * age,
        "own_previous": own & (lags == 1),
        "own_fresh": own * np.nan_to_num(np.exp(-seconds / 60)),
        "named": earlier & (rows.named.T[:, :, None] == them).any(0),
        "addressed": earlier & (rows.addressed[:, None] == them),
        "names_back": earlier & (rows.named.T[:, parents] == me).any(0),
        "for_another": other & (target != NOBODY) & (target != me),
        "too_fresh": other * np.nan_to_num(np.exp(-seconds / 8)),
        "after_mine": other & (rows.position[parents] > 0) & (rows.person[parents - 1] == me),
        "asks": other * cue("asks")[parents],
        "long": other * (cue("words") - cue("words", usual.cues))[parents],
        "after_silence": other * cue("gap")[parents],
        "start": start,
        "start_if_absent": start & ~own.any(1, keepdims=True),
        "start_if_new": start * new,
        "start_if_away": start * away,
    }
    return np.stack([found[name] for name in OPENING], -1, dtype=np.float32)
