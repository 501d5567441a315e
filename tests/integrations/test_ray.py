import datetime as dt
import itertools
import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
from chats import braided
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from unbraid import InputError, Threader, UnbraidError, write
from unbraid.chat.identity import without_links
from unbraid.integrations import sortable_rows
from unbraid.integrations.shares import BlockSummary, plan_shares
from unbraid.readers.options import checked

# In a process of its own, since Ray takes over signals and leaves threads behind.
ON_A_CLUSTER = """
from local_ray import local_ray
with local_ray(1):
    import pyarrow as pa, ray
    from pyarrow import parquet
    from unbraid.integrations import ray as integration
    integration._LEAST_SHARE = 100
    table = parquet.read_table("shuffled.parquet")
    dataset = ray.data.from_arrow([table[:7], table[7:7], table[7:400], table[400:]])
    linked = integration.link_dataset(dataset, model="best", max_gap="1m")
    parquet.write_table(pa.concat_tables(ray.get(linked.to_arrow_refs())), "linked.parquet")
"""


def test_link_dataset_equals_one_process(tmp_path):
    sizes = {"huge": 600, "small": 40, "one": 1, "other": 90}
    chat = [m for name, size in sizes.items() for m in braided(size, seed=size, channel=name)]
    chat = [m if n % 5 == 0 else without_links(m) for n, m in enumerate(chat)]
    # Three share each minute, and only their ids order them: m9 is before m10.
    chat = [replace(m, time=m.time.replace(second=0), meta={"n": [m.id]}) for m in chat]
    write(Threader.from_pretrained("best").link(chat, max_gap="1m"), tmp_path / "expected.parquet")
    write(random.Random(0).sample(chat, len(chat)), tmp_path / "shuffled.parquet")

    paths = [Path(__file__).parents[2] / "benchmarks", *map(Path, sys.path)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(p.resolve()) for p in paths)}
    subprocess.run([sys.executable, "-c", ON_A_CLUSTER], cwd=tmp_path, env=environment, check=True)
    linked, expected = (
        parquet.read_table(tmp_path / name).sort_by([("channel", "ascending"), ("id", "ascending")])
        for name in ("linked.parquet", "expected.parquet")
    )
    assert linked.schema == expected.schema
    assert linked.to_pylist() == expected.to_pylist()


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "unbraid.integrations.ray", raising=False)
    with pytest.raises(UnbraidError, match=r"pip install '\.\[ray\]'"):
        import unbraid.integrations.ray  # noqa: F401


def ordered(order_by=None, **columns):
    size = len(next(iter(columns.values())))
    table = pa.table({"speaker": ["a"] * size, "text": [*map(str, range(size))], **columns})
    options = checked(None, None, None, None, None, None, None, False, strict=True)
    rows = sortable_rows.encode(table, options, order_by).sort_by(sortable_rows.KEY)
    return [int(message.text) for message in sortable_rows.decode(rows.to_batches())]


def test_what_orders_a_channel():
    times = ["2026-01-01T09:30:00Z", "2026-01-01T10:00:00+01:00", "1969-01-01T00:00:00Z"]
    assert ordered(time=times) == [2, 1, 0]
    assert ordered(time=[dt.datetime(2026, 1, 1)] * 3, id=["a-10", "a-9", "a"]) == [2, 1, 0]
    assert ordered(time=["00:01", "23:59"], id=[1, 0]) == [1, 0]
    assert ordered("n", time=times, n=[-1.5, 10.0, 2.0]) == [0, 2, 1]
    assert ordered(time=["02/13/2026 10:00", "02/01/2026 10:00"]) == [1, 0]


def test_a_repeated_row_is_one_message_if_it_has_an_id():
    times, texts = [dt.datetime(2026, 1, 1)] * 4, ["0", "1", "0", "0"]
    assert sorted(ordered(time=times, text=texts, id=["a", "a", "a", "b"])) == [0, 0, 1]
    assert len(ordered(time=times, text=texts)) == 4


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"kind": ["message"]}, "no date and no id"),
        ({"time": ["2026-01-01T10:00", None], "id": [1, 2]}, "only some of its records"),
        ({"time": ["soon"]}, r"the row that begins \['a', '0', 'soon'\]: cannot read the time"),
        ({"time": ["01/02/2026 10:00", "01/03/2026 10:00"]}, "order of day and month"),
        ({"order_by": "n", "id": [1]}, "no column 'n'"),
        ({"order_by": "n", "n": [1, None]}, "its n is missing"),
    ],
)
def test_records_with_no_clear_order_are_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        ordered(**columns)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 40), min_size=1), st.lists(st.integers(0, 200)), st.integers(1, 30))
def test_shares_hold_whole_channels_and_every_row_once(lengths, edges, size):
    rows = [(str(name), n) for name, length in enumerate(lengths) for n in range(length)]
    blocks = [rows[a:b] for a, b in itertools.pairwise([0, *sorted(edges), None])]

    def outline(block):
        ends = {name: end for end, (name, _) in enumerate(block, 1)}
        return BlockSummary.of([*ends], [*ends.values()], spacing=size)

    plan = plan_shares([*map(outline, blocks)], size)
    shares = [[row for b, start, stop in share for row in blocks[b][start:stop]] for share in plan]
    assert [*itertools.chain(*sorted(shares, key=lambda share: rows.index(share[0])))] == rows
    assert all(share[0][1] == 0 for share in shares)
    assert all(len(share) <= size or share[0][0] == share[-1][0] for share in shares)
    assert shares == sorted(shares, key=len, reverse=True)
