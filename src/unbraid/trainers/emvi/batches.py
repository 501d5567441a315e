"""Contexts and responses as tensors, for either encoder.

A sequence has a slot for each message of a context, and then one for each response. With early
marking or the token encoder, a sequence has one response. Otherwise consecutive turns share a
sequence, and each response is encoded without it. Either way, a response's score reads no message
from after its turn, since those messages are its hard negatives.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from torch import Tensor

from unbraid.features.lookback import word_overlap
from unbraid.features.rows import NO_CANDIDATE
from unbraid.features.table import Array, Table
from unbraid.nn.encoder import collate
from unbraid.trainers.emvi.chunk import Chunk
from unbraid.trainers.emvi.recipe import PretrainRecipe

N_RELATIONS = 3
# How many turns later a hard negative may be, and how far back a wrong speaker is looked for.
_HARD_REACH, _SPEAKER_REACH = 19, 12


@dataclass(eq=False)
class Responses(Table):
    """What to score. Each field has a row for each response.

    Attributes:
        turn: The row whose context it answers.
        source: The row that its text comes from.
        speaker: Who it is said to be by.
        lags: The parents to try, (responses, choices). 0 is none, and NO_CANDIDATE is padding.
        label: 1 for a true response, 0 for a negative.
    """

    turn: Array
    source: Array
    speaker: Array
    lags: Array
    label: Array


class MatchingBatch(TypedDict):
    """Sequences of slots, each of which holds a message. Every field has a leading batch axis.

    Attributes:
        real, response, vectors, tokens, cues, speakers, behind, ahead, marked: For the encoder.
        rows: Each context slot's row in the chunk, and −1 for the others, (slots,).
        responses, label: Each response's slot, and whether it is the true one, (responses,).
        choices: The slot of each parent to try for it, (responses, choices).
        relations: Whether it and each slot share a speaker, a meaning and words; zero outside
            its context, (responses, slots, N_RELATIONS).
        recency: A weight that falls with each slot's distance from it, (responses, slots).
        graph: The last E-step's posterior over each slot's parent, (slots, slots).
        candidates, pair_cues, posterior: The candidate parents of the slots whose rows of Z the
            predictor fills in stage 2, with their cues and the E-step's posterior.
        masks: What the MLM pass hides, as `TokenEncoder` takes it in `masked`.
    """

    real: Tensor
    response: Tensor
    vectors: Tensor
    tokens: Tensor
    cues: Tensor
    speakers: Tensor
    behind: Tensor
    ahead: Tensor
    marked: Tensor
    rows: Tensor
    responses: Tensor
    label: Tensor
    choices: Tensor
    relations: Tensor
    recency: Tensor
    graph: Tensor
    candidates: Tensor
    pair_cues: Tensor
    posterior: Tensor
    masks: Tensor


def true_responses(chunk: Chunk, turns: Array, lags: Array) -> Responses:
    """Return these rows as their own responses. `lags` has the parents to try for each."""
    return Responses(turns, turns, chunk.rows.person[turns], lags, np.ones(len(turns), np.float32))


def with_negatives(
    chunk: Chunk, true: Responses, rng: np.random.Generator, *, swap_speakers: bool
) -> Responses:
    """Add a hard and a simple negative for each response. All three mark the same parent.

    A hard one takes its text from a later turn of the dialogue, and a simple one from anywhere.
    """
    turn, size = true.turn, len(chunk.rows.person)
    anywhere = (turn + rng.integers(1, size, (2, len(turn)))) % size
    later = np.minimum(chunk.following[turn], size - 1 - turn).clip(max=_HARD_REACH)
    hard = np.where(later > 0, turn + 1 + (rng.random(len(turn)) * later).astype(int), anywhere[0])
    speaker = _other_speakers(chunk, turn, rng) if swap_speakers else true.speaker
    negatives = [
        Responses(turn, hard, true.speaker, true.lags, true.label * 0),
        Responses(turn, anywhere[1], speaker, true.lags, true.label * 0),
    ]
    return Responses.join([true, *negatives])


def _other_speakers(chunk: Chunk, turns: Array, rng: np.random.Generator) -> Array:
    """Draw evenly from the recent speakers and a stranger.

    Drawing by how much each one speaks, or from later turns, would cancel the very signal that
    matching should find: whoever is addressed tends to speak next.
    """
    lags = np.arange(1, _SPEAKER_REACH + 1)
    people = chunk.rows.person[np.maximum(turns[:, None] - lags, 0)]
    repeated = np.tril(people[:, :, None] == people[:, None], -1).any(2)
    tickets = rng.random(people.shape) * (~repeated & (lags <= chunk.rows.position[turns, None]))
    drawn = people[np.arange(len(turns)), tickets.argmax(1)]
    return np.where(rng.random(len(turns)) > tickets.max(1), -1, drawn)


def make_batch(chunk: Chunk, groups: Sequence[Responses], recipe: PretrainRecipe) -> MatchingBatch:
    """Return a sequence for each group."""
    sequences = [_sequence(chunk, group, recipe) for group in groups]
    indices = ("rows", "choices", "candidates")
    return collate(sequences, padded_with_minus_one=(*indices, "label", "tokens"))


def _sequence(chunk: Chunk, group: Responses, recipe: PretrainRecipe) -> dict[str, Array]:
    """Return the fields of a `MatchingBatch` for one sequence, before padding."""
    shared, count = recipe.shares_dialogues, len(group.turn)
    if shared:
        turns = np.arange(group.turn.min(), group.turn.max() + 1)
        first, stop = (turns - chunk.pairs.lags[turns].max(1)).min(), turns[-1] + 1
    else:
        stop = group.turn[0]
        first = stop - min(chunk.rows.position[stop], recipe.tokens.max_messages - 1)
        turns = np.arange(first, stop)
    size, rows = stop - first, np.r_[first:stop, group.source]
    slots = np.arange(len(rows))
    is_response = slots >= size
    part = chunk.rows[rows]
    # A response's place in its own dialogue would give a negative away.
    part.cues[size:, : len(recipe.features.history_cues)] = 0
    speakers = np.r_[chunk.rows.person[first:stop], group.speaker]

    graph = np.zeros((len(rows), len(rows)), np.float32)
    lags = chunk.pairs.lags[first:stop]
    child, column = np.nonzero((lags > 0) & (lags <= slots[:size, None]))
    graph[child, child - lags[child, column]] = chunk.posterior[first + child, column]

    ago = (group.turn - first)[:, None] - slots
    in_context = (ago > 0) & (ago <= chunk.rows.position[group.turn, None])
    subjects = recipe.features.subjects(part.vectors)
    relations = [
        group.speaker[:, None] == speakers,
        subjects[size:] @ subjects.T * 2,
        np.log1p(word_overlap(part, slots[size:])),
    ]
    chosen = (group.turn - first)[:, None] - group.lags
    choices = np.where((group.lags > 0) & (chosen >= 0), chosen, NO_CANDIDATE)

    width = int((chunk.pairs.lags[turns] >= 0).sum(1).max())
    lags, children = chunk.pairs.lags[turns, :width], (turns - first)[:, None]
    return {
        "rows": np.where(is_response, -1, rows),
        "real": np.ones(len(rows), bool),
        "response": is_response,
        "vectors": part.vectors,
        "cues": part.cues,
        "speakers": speakers,
        "behind": np.r_[chunk.rows.position[first:stop], np.full(count, 0 if shared else size)],
        "ahead": slots * 0,
        "marked": (slots == choices[0, 0]) & (recipe.m_step.marking == "early"),
        "responses": slots[size:],
        "label": group.label,
        "choices": choices,
        "relations": np.stack(relations, 2, dtype=np.float32) * in_context[..., None],
        "recency": (np.exp(-np.abs(ago) / 4) * in_context).astype(np.float32),
        "graph": graph,
        "candidates": np.where((lags >= 0) & (lags <= children), children - lags, NO_CANDIDATE),
        "pair_cues": chunk.pairs.cues[turns, :width].astype(np.float32),
        "posterior": chunk.posterior[turns, :width],
        "tokens": part.tokens,
        "masks": np.zeros((len(rows), 1 + part.tokens.shape[1]), bool),
    }
