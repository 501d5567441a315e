"""Thread an archive that outgrows one machine, with Ray Data. `docs/scaling.md` is the guide.

The records are sorted by channel and order, and then cut between channels into shares, one for
each task. A task streams its share a block at a time, so no channel has to fit in memory. It is a
pure function of those blocks, so Ray can run it again if its worker dies.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from unbraid.errors import needs_extra
from unbraid.integrations.shares import BlockSummary, Piece, plan_shares
from unbraid.readers.options import DateOrder, checked
from unbraid.threader import Threader
from unbraid.threader.options import Duration, link_options
from unbraid.threader.origin import ModelOrigin

with needs_extra("link_dataset", "ray"):
    import pyarrow as pa
    import ray
    from ray.data import Dataset

    from unbraid.integrations import sortable_rows

# A share has about so many messages: few enough to keep every core busy to the end, and to lose
# little with a worker; enough to be worth a task.
_LEAST_SHARE, _MOST_SHARE = 2_000, 200_000
_SHARES_PER_CORE = 8
_BATCH = 4_096


def link_dataset(
    dataset: Dataset,
    model: str | os.PathLike[str] | None = None,
    *,
    order_by: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    lookahead: int | None = None,
    single_thread: bool = False,
    ignore_replies: bool = False,
    max_gap: Duration | None = None,
    min_confidence: float = 0.0,
    infer: bool = True,
    skip: str | Collection[str] = (),
) -> Dataset:
    """Return the linked records, in no set order, with the columns of Parquet output.

    All the work is done in the call. The result lies in Ray's object store, which spills to disk.

    Args:
        dataset: A row for each message, as in a table that `read` takes, in any order and
            partitioning.
        model: As for `Threader.from_pretrained`. A folder must have the same path on every node.
        order_by: The column that orders a channel. The default is the time, and then the id.
        columns, date_order: As for `read`.
        lookahead, single_thread, ignore_replies, max_gap, min_confidence, infer, skip: As for
            `Threader.link`.
    """
    # Wrong arguments are refused here, before the cluster has spent anything.
    origin = ModelOrigin.find("accurate" if model is None else model)
    link_options(single_thread, max_gap, min_confidence, infer, skip)
    if lookahead is not None and lookahead < 0:
        raise ValueError("lookahead must be 0 or more")
    reading = checked(None, None, None, None, date_order, None, columns, False, strict=True)
    choices = {
        "lookahead": lookahead,
        "single_thread": single_thread,
        "ignore_replies": ignore_replies,
        "max_gap": max_gap,
        "min_confidence": min_confidence,
        "infer": infer,
        "skip": skip,
    }

    rows = dataset.map_batches(
        sortable_rows.encode,  # type: ignore[arg-type]  # Ray's annotation forgets `fn_args`.
        batch_size=_BATCH,
        batch_format="pyarrow",
        fn_args=(reading, order_by),
    )
    # Once it knows their number, Ray sorts into as many blocks as it is given, and not into 200.
    rows = rows.materialize()
    if not (total := rows.count()):
        return ray.data.from_arrow(sortable_rows.records([]))
    rows = rows.sort(sortable_rows.KEY).materialize()
    cores = int(ray.cluster_resources().get("CPU", 1))
    size = min(max(total // (_SHARES_PER_CORE * cores), _LEAST_SHARE), _MOST_SHARE)
    blocks = rows.to_arrow_refs()
    outline = ray.remote(_outline)
    shares = plan_shares(ray.get([outline.remote(block, size) for block in blocks]), size)

    # Ray's `groupby` would hold a whole channel in one block. Here a block is a share's number.
    numbers = ray.data.range(len(shares), override_num_blocks=len(shares))
    linked = numbers.map_batches(
        _link_shares,  # type: ignore[arg-type]
        batch_size=None,
        fn_args=(ray.put((blocks, shares)), origin, choices),
    )
    # Left lazy, this step would be fused with the caller's next, and a writer gathers all that
    # its task yields, which may be a huge channel.
    return linked.materialize()


def _outline(block: pa.Table, size: int) -> BlockSummary:
    return BlockSummary.of(*sortable_rows.channel_runs(block), spacing=size)


def _link_shares(
    numbers: Mapping[str, Any], plan: Any, origin: ModelOrigin, choices: dict[str, Any]
) -> Iterator[pa.Table]:
    blocks, shares = ray.get(plan)
    for number in numbers["id"]:
        messages = sortable_rows.decode(_batches(blocks, shares[number]))
        linked = _threader(origin).link(messages, **choices)
        while batch := list(islice(linked, _BATCH)):
            yield sortable_rows.records(batch)


def _batches(blocks: Sequence[Any], share: Sequence[Piece]) -> Iterator[pa.RecordBatch]:
    for block, start, stop in share:
        yield from ray.get(blocks[block]).slice(start, stop - start).to_batches(_BATCH)


@lru_cache(maxsize=1)
def _threader(origin: ModelOrigin) -> Threader:
    """Ray keeps a worker process for task after task, and so the model is loaded once in each."""
    return Threader(origin.load(threads=1))
