"""The model's steps over the windows of any number of channels.

These are pure functions of their arguments, so they may run in any thread or process.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from unbraid.features.draft import DraftGraph, shortlist, softmax
from unbraid.features.inputs import PassInputs, draft_inputs, find_pairs, inputs_part, refine_inputs
from unbraid.features.rows import NO_CANDIDATE, EncodedText, MessageRows, Pairs
from unbraid.features.table import Array, Table
from unbraid.models.config import ModelConfig
from unbraid.models.runner import Model
from unbraid.threader.options import LinkOptions

# Some cues compare every two rows of a table, so a larger one costs more than it saves.
_PACKED_ROWS = 320


@dataclass(eq=False)
class ScoredPairs(Pairs):
    """Candidates with their `logits`, (rows, candidates), which are −inf where one is ruled out."""

    logits: Array


@dataclass(eq=False)
class Drafted(Table):
    """What the first pass found.

    Attributes:
        kept: The shortlist, if the model has a second pass. Otherwise all the candidates.
        lags, probabilities: Of all the candidates, (rows, candidates). The draft graph needs them.
    """

    kept: ScoredPairs
    lags: Array
    probabilities: Array


class Window(NamedTuple):
    """Consecutive rows of one channel, or of several laid end to end.

    No row sees another channel's: its `position` and `ahead` columns bound what it looks at.

    Attributes:
        children: The rows of `table` that are to be linked. The others are context.
        graph, shortlists: For the second pass, the draft of every row, and the children's
            candidates. Empty for the first.
        sizes: If it is `packed`, how many rows each channel has in it, and how many children.
    """

    table: MessageRows
    children: Array
    graph: DraftGraph = DraftGraph.empty()
    shortlists: ScoredPairs = ScoredPairs.empty()
    sizes: Sequence[tuple[int, int]] = ()


def packed(windows: Sequence[Window]) -> list[Window]:
    """Join small windows, which then cost far less to send to a worker and to describe."""
    groups, size = list[list[Window]](), _PACKED_ROWS
    for window in windows:
        if (size := size + len(window.table)) > _PACKED_ROWS:
            groups.append([])
            size = len(window.table)
        groups[-1].append(window)
    return [*map(_joined, groups)]


def encode(model: Model, texts: Sequence[str], bodies: Sequence[str]) -> EncodedText:
    """Call `model.encode`, as a function that can be sent to a worker process."""
    return model.encode(texts, bodies)


def draft(model: Model, windows: Sequence[Window], options: LinkOptions) -> Drafted:
    """Run the first pass, and return a row for each child."""
    config, parts = model.config, []
    for window in windows:
        asked = (given_lags := window.table.given_lag[window.children]) == NO_CANDIDATE
        if asked.all() or not _can_skip_rows(config):
            parts.append(_weighed(model, window, options))
            continue
        found = _given(given_lags, config.features.n_candidates)
        if asked.any():
            weighed = _weighed(model, window._replace(children=window.children[asked]), options)
            found.lags[asked], found.probabilities[asked] = weighed.lags, weighed.probabilities
            found.kept.logits[asked] = weighed.kept.logits
        parts.append(found)
    return Drafted.join(parts)


def _can_skip_rows(config: ModelConfig) -> bool:
    """Tell whether the first pass can leave out the children whose parent is given.

    A second pass needs every child's cues, and attention runs on whole windows.
    """
    return not (config.refine or config.draft.layers or config.tokens)


def _weighed(model: Model, window: Window, options: LinkOptions) -> Drafted:
    """Choose the children's candidates, and run the first network on them."""
    features, table, children = model.config.features, window.table, window.children
    pairs, is_open = find_pairs(table, children, features)
    if options.max_gap is not None:
        is_open &= ~_across_silence(table, children, pairs.lags, options.max_gap)
    if options.single_thread:
        is_open[:, 0] = ~is_open[:, 1:].any(1)
    logits = _run(model, "draft", draft_inputs(table, children, pairs), window.sizes)
    logits = np.where(is_open, logits, -np.inf)
    kept, probabilities = ScoredPairs(pairs.lags, pairs.cues, logits), softmax(logits)
    if model.config.refine:
        kept = kept[shortlist(pairs.lags, probabilities, features.n_shortlisted)]
    else:
        kept.cues = kept.cues[..., :0].copy()
    return Drafted(kept, pairs.lags, probabilities)


def _given(given_lags: Array, n_candidates: int) -> Drafted:
    """Return what the model would find for rows whose parent the platform gives."""
    lags = np.full((len(given_lags), n_candidates), NO_CANDIDATE)
    logits = np.full(lags.shape, -np.inf, np.float32)
    lags[:, 0], logits[:, 0] = given_lags, 0
    no_cues = np.empty((*lags.shape, 0), np.float32)
    return Drafted(ScoredPairs(lags, no_cues, logits), lags, softmax(logits))


def refine(model: Model, windows: Sequence[Window]) -> ScoredPairs:
    """Run the second pass, and return each child's shortlist with new logits and no cues."""
    parts = []
    for table, children, graph, pairs, sizes in windows:
        inputs = refine_inputs(table, graph, children, pairs, model.config.features)
        logits = np.where(np.isfinite(pairs.logits), _run(model, "refine", inputs, sizes), -np.inf)
        parts.append(ScoredPairs(pairs.lags, pairs.cues[..., :0], logits))
    return ScoredPairs.join(parts)


def _run(
    model: Model, name: str, inputs: PassInputs[Array], sizes: Sequence[tuple[int, int]]
) -> Array:
    """Return a pass's logits. Attention runs on each channel alone.

    Its sums would otherwise be rounded in an order that depends on the channel's place.
    """
    if len(sizes) < 2 or not (model.config.passes[name].layers or model.config.tokens):
        return model.run(name, inputs)
    logits, rows, children = [], slice(0, 0), slice(0, 0)
    for n_rows, n_children in sizes:
        rows = slice(rows.stop, rows.stop + n_rows)
        children = slice(children.stop, children.stop + n_children)
        logits.append(model.run(name, inputs_part(inputs, rows, children)))
    return np.concatenate(logits)


def _across_silence(table: MessageRows, children: Array, lags: Array, seconds: float) -> Array:
    """Mark the candidates from before a longer silence, where the platform gives no link."""
    timed, breaks = np.flatnonzero(~np.isnan(table.clock)), np.zeros(len(table), bool)
    breaks[timed[1:]] = np.diff(table.clock[timed]) > seconds
    spell, child = breaks.cumsum(), children[:, None]
    is_free = (table.given_lag[child] == NO_CANDIDATE) & (table.given_thread[child] <= 0)
    return is_free & (spell[child] != spell[child - np.maximum(lags, 0)])


def _joined(windows: list[Window]) -> Window:
    tables, children, graphs, shortlists, _ = zip(*windows, strict=True)
    starts = accumulate(map(len, tables), initial=0)
    rows = np.concatenate([each + start for each, start in zip(children, starts, strict=False)])
    sizes = [(len(window.table), len(window.children)) for window in windows]
    table, graph = MessageRows.join(tables), DraftGraph.join(graphs)
    return Window(table, rows, graph, ScoredPairs.join(shortlists), sizes)
