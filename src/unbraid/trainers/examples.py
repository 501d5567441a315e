"""Labelled channels as one table of the rows that training needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from unbraid.datasets import LabelledChannel
from unbraid.features.config import FeatureConfig
from unbraid.features.draft import DraftGraph, draft_graph, shortlist
from unbraid.features.inputs import PassInputs, draft_inputs, find_pairs, refine_inputs
from unbraid.features.rows import MessageRows, Pairs, candidate_rows
from unbraid.features.table import Array, Table
from unbraid.trainers.text import TextEncoder
from unbraid.training.corpus import build_corpus, select

BLOCK = 256


@dataclass(eq=False)
class Labels(Table):
    """What is known of each candidate. Every field, a subclass's too, is (rows, candidates).

    Attributes:
        allowed: Whether it competes.
        gold: Whether it may be the parent. For a known thread with no known parent, all of the
            thread's messages may.
        kin: Whether it is known to be in the row's thread.
    """

    allowed: Array
    gold: Array
    kin: Array


@dataclass(eq=False)
class Examples(Table):
    """Channels laid end to end, ready for the first pass.

    Attributes:
        pairs: Each row's candidates, with their cues in half precision.
        scored: Whether the row has a label, even one that no candidate meets.
        following: How many later rows its channel has.
    """

    rows: MessageRows
    pairs: Pairs
    labels: Labels
    scored: Array
    following: Array

    @property
    def trainable(self) -> Array:
        """The rows with a label that some candidate meets."""
        return np.flatnonzero(self.labels.gold.any(1))

    @property
    def channel_sizes(self) -> Array:
        """How many rows each row's channel has."""
        return self.rows.position + self.following + 1

    def inputs(
        self, children: slice, features: FeatureConfig, *, behind: int, ahead: int
    ) -> PassInputs[Array]:
        """Return a pass's inputs for linking some rows, with so many others before and after."""
        first = max(children.start - behind, 0)
        index = np.arange(children.start, children.stop) - first
        return draft_inputs(self.rows[first : children.stop], index, self.pairs[children])

    def drafted(self, probabilities: Array, features: FeatureConfig) -> "DraftedExamples":
        """Add the graph that a first pass predicts, and keep only the shortlisted candidates."""
        parts, lags = [DraftGraph.empty()], self.pairs.lags
        for window, new in blocks(len(self), features.window):
            person = self.rows.person[window]
            earlier = DraftGraph.join(parts[-1 - features.window // BLOCK :])
            parts.append(
                draft_graph(person, earlier, lags[new], probabilities[new], features.window)
            )
        kept = shortlist(lags, probabilities, features.n_shortlisted)
        pairs, labels, graph = self.pairs[kept], self.labels[kept], DraftGraph.join(parts)
        return DraftedExamples(self.rows, pairs, labels, self.scored, self.following, graph)


@dataclass(eq=False)
class DraftedExamples(Examples):
    """The same, ready for the second pass."""

    graph: DraftGraph

    def inputs(
        self, children: slice, features: FeatureConfig, *, behind: int, ahead: int
    ) -> PassInputs[Array]:
        window = slice(max(children.start - behind, 0), children.stop + ahead)
        room = np.minimum(self.following[window], np.arange(len(self.following[window]))[::-1])
        graph = replace(self.graph[window], ahead=np.minimum(room, ahead))
        index = np.arange(children.start, children.stop) - window.start
        return refine_inputs(self.rows[window], graph, index, self.pairs[children], features)


def blocks(size: int, context: int, step: int = BLOCK) -> Iterator[tuple[slice, slice]]:
    """Cover `size` rows in steps. Yield each step's rows with their context, and without it."""
    for start in range(0, size, step):
        stop = min(start + step, size)
        yield slice(max(start - context, 0), stop), slice(start, stop)


def unlabelled_examples(rows: MessageRows, features: FeatureConfig) -> Examples:
    """Find every row's candidates. A row whose `position` is 0 opens a channel."""
    pairs, allowed = [], []
    for window, new in blocks(len(rows), features.window):
        children = np.arange(new.start, new.stop) - window.start
        found, is_open = find_pairs(rows[window], children, features)
        pairs.append(Pairs(found.lags, found.cues.astype(np.float16)))
        allowed.append(is_open)
    is_open, index = np.concatenate(allowed), np.arange(len(rows))
    ends = np.append(np.flatnonzero(rows.position == 0), len(rows))
    following = ends[ends.searchsorted(index, "right")] - index - 1
    labels = Labels(is_open, is_open & False, is_open & False)
    return Examples(rows, Pairs.join(pairs), labels, np.zeros(len(rows), bool), following)


def make_examples(
    channels: Iterable[LabelledChannel],
    text: TextEncoder,
    features: FeatureConfig,
    *,
    single_thread: bool = False,
    whole: bool = False,
    show_given: bool = False,
) -> Examples | None:
    """Return the channels' examples, or None if no spoken message has a label.

    Where the labels show no thread start at all, as in an export that records only replies,
    starting a thread does not compete: otherwise the model would learn never to start one.

    Args:
        whole: Keep every spoken message, and not only those near a label.
        show_given: As for `build_corpus`.
    """
    wanted = None if whole else lambda channel: channel.labelled
    stretches = select(channels, wanted, behind=features.window, ahead=features.refine_ahead)
    if not (corpus := build_corpus(stretches, features, show_given=show_given)).stretches:
        return None
    rows = corpus.rows.with_text(text(corpus.texts, corpus.bodies))
    examples = unlabelled_examples(rows, features)

    lags, allowed = examples.pairs.lags, examples.labels.allowed
    thread = corpus.column(lambda channel, n: channel.threads.get(n, np.nan))
    scored = corpus.column(lambda channel, n: n in channel.parents or n in channel.threads)
    exact = np.zeros(lags.shape, bool)
    for row, known in enumerate(corpus.parent_lags()):
        for lag in known:
            exact[row] |= lags[row] == lag
    others = candidate_rows(lags)
    kin = (thread[others] == thread[:, None]) & (lags > 0)
    kin[:, 0] = corpus.column(lambda channel, n: channel.threads.get(n) == n)
    starts = (exact[:, 0] | kin[:, 0]) & (rows.position > 0)
    if single_thread or not starts.any():
        allowed[:, 0] = False
    gold = np.where(exact.any(1, keepdims=True), exact, kin) & allowed
    kin = (kin | exact) & allowed & ~np.isnan(thread[:, None])
    return replace(examples, labels=Labels(allowed, gold, kin), scored=scored)
