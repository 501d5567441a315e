"""The table of output formats. A new format is one module and one line here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from unbraid.chat import Message
from unbraid.writers import convokit, jsonl, markdown, parquet, table, text


@dataclass(frozen=True)
class Format:
    """How to write one format.

    Attributes:
        extensions: The endings of an output's name that pick the format.
        write: Writes messages to a text stream, or to a new folder if `owns` is set.
        live: Writes each message before it pulls the next.
        records: Writes any JSON objects, which is what output by thread needs.
        owns: For a format that is a folder: whether an existing one is an earlier output.
        binary: Whether it writes to the stream's `buffer`, and so needs a file.
    """

    extensions: tuple[str, ...]
    write: Callable[[Iterable[Message], Any], None]
    live: Callable[[Iterable[Message], TextIO], None] | None = None
    records: Callable[[Iterable[dict[str, Any]], TextIO], None] | None = None
    owns: Callable[[Path], bool] | None = None
    binary: bool = False


def _delimited(extension: str, delimiter: str) -> Format:
    write = partial(table.write, delimiter=delimiter)
    records = partial(table.write_records, delimiter=delimiter)
    live = partial(table.write_live, delimiter=delimiter)
    return Format((extension,), write, live=live, records=records)


def _write_page(messages: Iterable[Message], stream: TextIO) -> None:
    # It needs the model of questions, which takes a quarter of a second to import.
    from unbraid.writers import page

    page.write(messages, stream)


FORMATS = {
    "jsonl": Format((".jsonl", ".ndjson"), jsonl.write, live=jsonl.write_live, records=jsonl.lines),
    "json": Format((".json",), jsonl.write_array, records=jsonl.array),
    "csv": _delimited(".csv", ","),
    "tsv": _delimited(".tsv", "\t"),
    "parquet": Format((".parquet",), parquet.write, records=parquet.write_records, binary=True),
    "markdown": Format((".md", ".markdown"), markdown.write),
    "html": Format((".html", ".htm"), _write_page),
    "convokit": Format((".convokit",), convokit.write, owns=convokit.owns),
    "text": Format((".txt",), text.write, live=text.write_live),
}
