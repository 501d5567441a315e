import gzip
import json
import tracemalloc
from itertools import islice

import pyarrow
import pytest
from pyarrow import parquet
from readers.exports import EXPORTS, SAID, json_lines, parquet_file, said, workbook, zipped

from unbraid.errors import InputError
from unbraid.readers import limits, read
from unbraid.readers.storage import unpacking
from unbraid.readers.storage.unpacking import zstd

LONG = "x" * 900_000
OTHER_JSON = ["discord-api", "teams", "google-chat", "messenger", "zulip", "mattermost"]


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_LENGTH", 300_000)
    monkeypatch.setattr(limits, "FREE_UNPACKED", 100_000)


@pytest.mark.parametrize(
    "content",
    [
        f"[10:00] <a> {LONG}\n",
        json_lines({"speaker": "a", "text": LONG}),
        json_lines({"text": LONG, "speaker": "a"}),
        json.dumps([{"speaker": "a", "text": LONG}]),
        json.dumps([{"speaker": "a", "text": "x", "meta": [0] * 300_000}]),
        f"user,text\na,{LONG}\n",
        "14/03/2024, 10:00 - a: x\n" + f"{'x' * 999}\n" * 900,
        LONG,
        f"10:00:00 From a to Everyone:\n\t{LONG}\n",
        EXPORTS["discord-html"].replace("noon", LONG),
        EXPORTS["telegram-html"].replace("noon", LONG),
        *(EXPORTS[name].replace("noon", LONG) for name in OTHER_JSON),
        parquet_file(user=["a"], text=[LONG]),
        workbook(Chat=[("user", "text", *"abcdefghijk"), ["x" * 30_000] * 13]),
    ],
    ids=range(19),
)
def test_a_huge_record_is_refused(chat, small_limits, content):
    limits.FREE_UNPACKED = 10**7
    with pytest.raises(InputError, match="longer than the limit of 300,000"):
        chat(content)


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
def test_deep_nesting(chat, warned, depth):
    good, deep = '{"speaker": "a", "text": "x"}', "[" * depth + "]" * depth
    bad = f'{{"speaker": "a", "text": "x", "meta": {deep}}}'
    assert len(chat(f"{good}\n{bad}\n")) == 1
    assert "line 2: the JSON is nested deeper than the limit" in warned()
    with pytest.raises(InputError, match="record 2: the JSON is nested deeper"):
        chat(f"[{good}, {bad}]")


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress, lambda data: zipped({"a": data})])
def test_enormous_expansion_is_refused_before_any_message(save, small_limits, monkeypatch, pack):
    monkeypatch.setattr(limits, "EXPANSION", 50)
    with pytest.raises(InputError, match="unpacks to more than the limit of 50 times"):
        next(read(save(pack(b"[10:00] <a> x\n" * 500_000))))


def test_an_enormous_integer_is_refused(chat):
    good = '{"speaker": "a", "text": "x"}'
    with pytest.raises(InputError, match=r"line 2: .* too many digits"):
        chat(f'[{good},\n{{"speaker": "a", "text": "x", "id": {"9" * 5_000}}}]')


@pytest.mark.parametrize("format", ["discord", "telegram"])
def test_large_json_is_streamed(save, format):
    export = json.loads(EXPORTS[format])
    record = {**export["messages"][0], "padding": "x" * 10_000}
    export["messages"] = [{**record, "id": index} for index in range(1500)]
    path = save(export)
    tracemalloc.start()
    count = sum(1 for _ in read(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 1500
    assert peak < path.stat().st_size / 4


def test_reading_is_lazy(save):
    path = save(EXPORTS["jsonl"] * 1000 + "broken\n")
    assert len(list(islice(read(path, strict=True), 10))) == 10


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 5_000])
def test_deeply_nested_html(chat, warned, depth):
    for page in ("discord-html", "telegram-html"):
        with pytest.raises(InputError, match=r"line \d+: the HTML is nested deeper"):
            chat(EXPORTS[page].replace("noon", "<b>" * depth))
    assert len(chat(EXPORTS["teams"].replace("noon", "<b>" * depth))) == 3
    assert "record 2: the HTML is nested deeper" in warned()


@pytest.mark.parametrize("page", ["discord-html", "telegram-html"])
def test_a_page_that_is_cut_short_says_so(chat, warned, page):
    assert len(chat(EXPORTS[page].partition("for me")[0])) == 2
    assert "the HTML is cut short" in warned()


@pytest.mark.parametrize("page", ["discord-html", "telegram-html"])
def test_a_page_across_blocks_and_with_an_unclosed_tag(chat, warned, monkeypatch, page):
    monkeypatch.setattr(unpacking, "BLOCK", len(EXPORTS[page]) // 2)
    messages = chat(EXPORTS[page].replace("noon", "noon<table><td><textarea>"))
    assert said(messages)[2:] == SAID[2:]
    assert not warned()


def test_tables_that_unpack_enormously(chat, small_limits, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION", 5)
    rows = [("user", "text"), *[("a", "x" * 1000)] * 3000]
    for table in (workbook(Chat=rows), parquet_file(user=["a"] * 3000, text=["x" * 1000] * 3000)):
        with pytest.raises(InputError, match="unpacks to more than the limit"):
            chat(table)


@pytest.mark.parametrize("in_lists", [False, True])
def test_parquet_that_repeats_a_long_text_is_refused_before_a_row_is_unpacked(
    save, small_limits, monkeypatch, in_lists
):
    texts = ["x" * 100_000] * 100
    table = pyarrow.table(
        {"user": ["a"], "text": [texts]} if in_lists else {"user": texts, "text": texts}
    )
    parquet.write_table(table, path := save(b""), compression="zstd")
    monkeypatch.delattr(parquet.ParquetFile, "iter_batches")
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        next(read(path))
