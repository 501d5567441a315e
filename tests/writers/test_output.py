"""Choosing a format, and what happens to the destination."""

import io
import json
import os
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path

import pytest
from pyarrow import parquet
from writers.samples import chat, hostile, records, said, untouchable

from unbraid.chat.store import DiskCache
from unbraid.errors import InputError, OutputError
from unbraid.writers import FORMATS, write

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX special files")
every_format = pytest.mark.parametrize("ending", [each.extensions[0] for each in FORMATS.values()])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(code):
    start = "from unbraid.chat import Message\nfrom unbraid.writers import write\n"
    return [sys.executable, "-c", start + code]


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.jsonl", '{"channel"'),
        ("a.NDJSON", '{"channel"'),
        ("a.json", '[\n{"channel"'),
        ("a.csv", "\ufeffchannel,id"),
        ("a.tsv", "\ufeffchannel\tid"),
        ("a.md", "# help"),
        ("a.html", "<!doctype html>"),
        ("new/folder/a.txt", "help\n"),
    ],
)
def test_the_extension_picks_the_format(tmp_path, name, start):
    assert write(iter(chat()), tmp_path / name) == 10
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_a_named_format_beats_the_extension(tmp_path):
    write(chat(), tmp_path / "a.csv", format="jsonl")
    assert len(records(tmp_path / "a.csv")) == 10


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.xlsx", {}, r"\.jsonl, .*\.html"),
        ("a", {}, "--format"),
        ("a.csv", {"format": "excel"}, "choose from jsonl, json, csv"),
        (
            "a.html",
            {"by_thread": True},
            "--by-thread cannot write html: choose from jsonl, json, csv",
        ),
        ("a.md", {"live": True}, "--follow cannot write markdown"),
        ("a.jsonl", {"max_chars": 100}, "needs --by-thread"),
        ("a.jsonl", {"by_thread": True, "max_chars": 0}, "at least 1"),
        ("a.jsonl", {"by_thread": True, "live": True}, "cannot go with --follow"),
        ("a/", {"format": "csv"}, "it is a folder"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(tmp_path, name, options, cause):
    with pytest.raises(OutputError, match=cause):
        write(untouchable(), f"{tmp_path}/{name}", **options)
    assert not any(tmp_path.iterdir())


@every_format
@pytest.mark.parametrize("name", ["file/a", "a" * 300])
def test_an_impossible_path_is_refused_before_any_work(tmp_path, name, ending):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="cannot write"):
        write(untouchable(), tmp_path / f"{name}{ending}")


@every_format
@pytest.mark.parametrize("error", [InputError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_output_whole(tmp_path, ending, error):
    def failing():
        yield from chat()
        raise error

    write(chat()[:2], tmp_path / f"a{ending}")
    before = contents(tmp_path)
    with pytest.raises(error):
        write(failing(), tmp_path / f"a{ending}")
    assert contents(tmp_path) == before


@every_format
@pytest.mark.parametrize("messages", [[], hostile()], ids=["empty", "hostile"])
def test_any_chat_is_written_as_valid_utf8(tmp_path, ending, messages):
    assert write(messages, tmp_path / f"a{ending}") == len(messages)
    written = contents(tmp_path).values()
    assert written
    if ending == ".parquet":
        parquet.read_table(next(iter(contents(tmp_path)))).validate(full=True)
    else:
        assert all(data.decode(errors="replace").encode() == data for data in written)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.md", {}), ("a.html", {}), ("a.convokit", {}), ("a.jsonl", {"by_thread": True})],
)
def test_memory_does_not_grow_with_the_chat(tmp_path, monkeypatch, name, options):
    monkeypatch.setattr(DiskCache.__init__, "__defaults__", (100,))
    monkeypatch.setattr("unbraid.writers.page._ROWS_PER_BLOCK", 20)
    monkeypatch.setattr("unbraid.insights.finding._BLOCK", 20)
    monkeypatch.setattr("unbraid.insights.lines._LINES_IN_MEMORY", 20)
    target = partial(write, output=tmp_path / name, **options)
    target(chat())
    tracemalloc.start()
    target(said(i, "ana", "word " * 2_000 + str(i), thread=i % 250) for i in range(1_000))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2_500_000  # The text is 10 MB.


@pytest.mark.parametrize("output", [None, "-", "/dev/stdout"])
def test_a_pipe_gets_json_lines_in_utf8_whatever_the_locale(monkeypatch, output):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    write(chat(), output)
    lines = sys.stdout.buffer.getvalue().decode().splitlines()
    assert json.loads(lines[5])["text"] == "yes, café at noon"


def test_a_folder_cannot_go_to_standard_output():
    with pytest.raises(OutputError, match="is a folder"):
        write(untouchable(), format="convokit")


@posix
def test_a_closed_pipe_is_left_to_the_caller():
    code = (
        "import os\n"
        "try: write(Message('a', 'b') for _ in range(10**6))\n"
        "except BrokenPipeError: os._exit(7)"
    )
    with subprocess.Popen(python(code), stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 7


@posix
def test_a_fifo_is_written_to_and_stays(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with os.fdopen(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(chat(), fifo)
        assert len(reader.read().splitlines()) == 10
    assert fifo.is_fifo()


@posix
def test_an_open_descriptor_keeps_what_it_holds(tmp_path):
    log = tmp_path / "log"
    log.write_text("{}\n")
    with log.open("a") as stream:
        write(chat(), Path("/dev/fd", str(stream.fileno())))
    assert len(records(log)) == 11


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.txt"])
def test_live_output_is_on_disk_before_the_next_message_is_pulled(tmp_path, name):
    path = tmp_path / name

    def arriving():
        for message in chat():
            yield message
            assert message.text in path.read_text(encoding="utf-8")

    assert write(arriving(), path, live=True) == 10


def test_live_records_have_the_addressees(tmp_path):
    write([said(0, "ana", "hi", addressees={"bob": 0.75})], tmp_path / "a.jsonl", live=True)
    assert records(tmp_path / "a.jsonl")[0]["addressees"] == {"bob": 0.75}
