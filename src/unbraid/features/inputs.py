"""The arrays that each pass of the linker takes, the same in training and at run time."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np

from unbraid.features.candidates import choose_candidates
from unbraid.features.config import FeatureConfig
from unbraid.features.draft import DraftGraph
from unbraid.features.graph_cues import Surroundings, describe_graph
from unbraid.features.lookback import Lookback
from unbraid.features.pair_cues import describe_pairs
from unbraid.features.rows import NO_CANDIDATE, MessageRows, Pairs
from unbraid.features.table import Array

A = TypeVar("A")


class PassInputs(NamedTuple, Generic[A]):
    """One window as arrays, or with a leading batch axis as tensors.

    Attributes:
        vectors, tokens, cues, speakers: Those of each message, as in `MessageRows`.
        behind, ahead: How many earlier and later messages each may see, (messages,).
        parents: The index of each message's parent in the draft graph, or its own.
        candidates: Indices of messages, (children, candidates). Each row opens with the child.
        pair_cues: (children, candidates, cues).
    """

    vectors: A
    tokens: A
    cues: A
    speakers: A
    behind: A
    ahead: A
    parents: A
    candidates: A
    pair_cues: A


def find_pairs(table: MessageRows, children: Array, features: FeatureConfig) -> tuple[Pairs, Array]:
    """Choose and describe the candidates of these rows. Also return which of them are open."""
    back = Lookback(table, children, features.window, features.subjects(table.vectors))
    lags, is_open = choose_candidates(back, features.ranking, features.n_candidates)
    return Pairs(lags, describe_pairs(back, lags, features.pair_cues, features.start_cues)), is_open


def draft_inputs(table: MessageRows, children: Array, pairs: Pairs) -> PassInputs[Array]:
    """Return the first pass's inputs. `pairs` has a row for each of the rows `children`."""
    candidates = np.where(pairs.lags == NO_CANDIDATE, NO_CANDIDATE, children[:, None] - pairs.lags)
    return PassInputs(
        vectors=table.vectors.astype(np.float32, copy=False),
        tokens=table.tokens,
        cues=table.cues,
        speakers=table.person,
        behind=table.position,
        ahead=np.zeros(len(table), np.int64),
        parents=np.arange(len(table)),
        candidates=candidates,
        pair_cues=pairs.cues.astype(np.float32, copy=False),
    )


def refine_inputs(
    table: MessageRows, graph: DraftGraph, children: Array, pairs: Pairs, features: FeatureConfig
) -> PassInputs[Array]:
    """Return the second pass's inputs: the first's, with the draft graph and its cues."""
    inputs, subjects = (
        draft_inputs(table, children, pairs),
        features.subjects(table.vectors),
    )
    offsets = np.arange(-features.refine_behind, features.refine_ahead + 1)
    seen = Surroundings(table, graph, children, pairs.lags, subjects, offsets)
    cues = describe_graph(seen, features.graph_cues, features.relations, features.views)
    return inputs._replace(
        ahead=graph.ahead,
        parents=inputs.parents - graph.parent_lag,
        pair_cues=np.concatenate([inputs.pair_cues, cues], 2),
    )


def inputs_part(inputs: PassInputs[Array], rows: slice, children: slice) -> PassInputs[Array]:
    """Return the inputs of one of several windows that are laid end to end."""
    return PassInputs(
        vectors=inputs.vectors[rows],
        tokens=inputs.tokens[rows],
        cues=inputs.cues[rows],
        speakers=inputs.speakers[rows],
        behind=inputs.behind[rows],
        ahead=inputs.ahead[rows],
        parents=inputs.parents[rows] - rows.start,
        candidates=np.maximum(inputs.candidates[children] - rows.start, NO_CANDIDATE),
        pair_cues=inputs.pair_cues[children],
    )
