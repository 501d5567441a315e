"""Which records by thread differ from those of an earlier output."""

import csv
import json
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import ijson

from unbraid.chat import Message
from unbraid.chat.identity import key
from unbraid.errors import InputError, needs_extra
from unbraid.readers.selection import Selection

Record = dict[str, Any]

_NEEDED = ("chunk_id", "record_hash", "deleted", "channel", "thread", "start", "end")
_MALFORMED = KeyError, AttributeError, TypeError, ValueError, csv.Error, ijson.JSONError
# A cell of the column `messages` holds a whole thread.
_LONGEST_CELL = 2**31 - 1

logger = logging.getLogger("unbraid")


class Earlier:
    """An earlier output, in any format. Changes may follow its records, and apply in order.

    Args:
        selection: What this run was asked to read. It knows nothing of the rest, so a thread that
            is not wholly within it is neither deleted nor replaced by the part that was read.
    """

    def __init__(self, path: Path, selection: Selection) -> None:
        self._hashes: dict[str, str] = {}
        threads, outside = dict[str, str](), set[str]()
        try:
            for record in _records(path):
                chunk = record["chunk_id"]
                if record.get("deleted") in (True, "true"):
                    self._hashes.pop(chunk, None)
                elif selection.wants(channel := record.get("channel")):
                    self._hashes[chunk] = record["record_hash"]
                    if selection.has_period:
                        threads[chunk] = key(channel, record.get("thread") or chunk)
                        if _is_within(record, selection):
                            outside.discard(chunk)
                        else:
                            outside.add(chunk)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from error
        except _MALFORMED as error:
            raise InputError(
                f"{path} is not a whole output of --by-thread: each record needs a chunk_id and a "
                "record_hash"
            ) from error
        reaching_out = {threads[chunk] for chunk in outside & self._hashes.keys()}
        self._kept = {chunk for chunk in self._hashes if threads.get(chunk) in reaching_out}

    def changes(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield the records that are new or differ, and then a deletion for each that is gone."""
        unseen, n_partial = dict(self._hashes), 0
        for record in records:
            if record["chunk_id"] in self._kept:
                n_partial += 1
            elif unseen.pop(record["chunk_id"], None) != record["record_hash"]:
                yield record
        yield from (
            {"chunk_id": gone, "deleted": True} for gone in unseen if gone not in self._kept
        )
        if n_partial:
            logger.warning(
                "left %s records as they were: their threads were read in part", n_partial
            )


def _is_within(record: Record, selection: Selection) -> bool:
    ends = [Message("", "", time=record.get(name) or None) for name in ("start", "end")]
    return list(selection.in_period(ends)) == ends


def _records(path: Path) -> Iterator[Record]:
    with path.open("rb") as file:
        start = file.peek(64).removeprefix(b"\xef\xbb\xbf").lstrip()
        if start.startswith(b"PAR1"):
            with needs_extra("Parquet", "tables"):
                from pyarrow import parquet
            table = parquet.ParquetFile(file)
            columns = [name for name in _NEEDED if name in table.schema_arrow.names]
            yield from table.read(columns or None).to_pylist()
        elif start.startswith(b"["):
            yield from ijson.items(file, "item")
        elif start.startswith(b"{"):
            yield from (json.loads(line) for line in file if line.strip())
        else:
            csv.field_size_limit(_LONGEST_CELL)
            lines = (line.decode("utf-8-sig") for line in file)
            yield from csv.DictReader(lines, delimiter="\t" if b"\t" in start[:64] else ",")
