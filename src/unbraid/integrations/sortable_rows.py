"""Arrow tables of messages for a distributed sort: a key and the packed message.

A key is one ASCII text: a hash of the channel, a letter for what orders the channel, the place in
that order, the id, and a hash of the content. So the order never depends on how the rows came.
"""

import datetime as dt
import hashlib
import io
import pickle
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from itertools import islice
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from unbraid.chat.identity import DEFAULT_CHANNEL
from unbraid.chat.message import RECORD_FIELDS, Message
from unbraid.errors import InputError
from unbraid.readers.formats.parquet import as_json
from unbraid.readers.options import Options
from unbraid.readers.parsing.rows import RowReader
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File
from unbraid.writers.escapes import encodable, to_json

KEY = "key"

_HASH_LENGTH = 32
_FIELDS = [field.name for field in fields(Message)]
_DIGITS = re.compile(r"0*(\d+)", re.ASCII)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_SCHEMA = pa.schema([(KEY, pa.string()), ("message", pa.large_binary())])
_RECORDS = pa.schema(
    [(name, pa.float64() if name.endswith("confidence") else pa.string()) for name in RECORD_FIELDS]
)
# Rows with no channel take their file's name.
_SOURCE = File("the dataset", PurePath(DEFAULT_CHANNEL), io.BytesIO, named=True)


def encode(batch: pa.Table, options: Options, order_by: str | None) -> pa.Table:
    """Read the rows as those of a Parquet file are read. A broken one raises `InputError`."""
    if order_by is not None and order_by not in batch.column_names:
        raise InputError(f"order_by: there is no column {order_by!r}")
    rows, reading = batch.to_pylist(), Reading(options)
    reading.is_sample = True
    messages = RowReader(_SOURCE, reading).messages((_name(r), as_json(r)) for r in rows)
    keys, packed = [], []
    for row, message in zip(rows, messages, strict=True):
        place = message.time if order_by is None else row[order_by]
        if order_by is not None and place is None:
            raise InputError(f"the dataset, {_name(row)}: its {order_by} is missing")
        if order_by is None and not isinstance(place, dt.datetime):
            if message.id is None:
                raise InputError(f"the dataset, {_name(row)}: no date and no id; give order_by")
            place = None  # A time of day starts again at midnight.
        content = _hash(ascii((message.speaker_id, message.text, message.reply_to)))
        order = f"{_sortable(place)} {_natural(message.id or '')} {content}"
        keys.append(_hash(message.channel or DEFAULT_CHANNEL) + order)
        packed.append(pickle.dumps([getattr(message, name) for name in _FIELDS]))
    return pa.table([keys, packed], schema=_SCHEMA)


def channel_runs(block: pa.Table) -> tuple[list[str], list[int]]:
    """Return the hash of each channel in a sorted block, and the row before which it ends."""
    if not len(block):
        return [], []
    channels = pc.utf8_slice_codeunits(block[KEY], 0, _HASH_LENGTH).combine_chunks()
    runs = pc.run_end_encode(channels)
    return runs.values.to_pylist(), runs.run_ends.to_pylist()


def decode(batches: Iterable[pa.RecordBatch]) -> Iterator[Message]:
    """Yield the messages of sorted rows, unless a channel's order means nothing.

    Rows with the same id, place and content, as overlapping exports have, are one message.
    """
    channel = kind = last = ""
    for batch in batches:
        for key, packed in zip(batch[KEY].to_pylist(), batch["message"].to_pylist(), strict=True):
            message = Message(**dict(zip(_FIELDS, pickle.loads(packed), strict=True)))
            if key[:_HASH_LENGTH] == channel and key[_HASH_LENGTH] != kind:
                raise InputError(
                    f"channel {message.channel!r} cannot be put in order, since only some of its "
                    "records have a date and time: give order_by"
                )
            if key != last or message.id is None:
                yield message
            channel, kind, last = key[:_HASH_LENGTH], key[_HASH_LENGTH], key


def records(messages: Sequence[Message]) -> pa.Table:
    """Return the columns that Parquet output has."""
    rows = [message.to_record() | {"meta": to_json(message.meta)} for message in messages]
    try:
        return pa.Table.from_pylist(rows, _RECORDS)
    except UnicodeEncodeError:
        rows = [{n: encodable(v) if isinstance(v, str) else v for n, v in r.items()} for r in rows]
        return pa.Table.from_pylist(rows, _RECORDS)


def _name(row: dict[str, Any]) -> str:
    """A row has no number, so an error names it by its first values."""
    return f"the row that begins {[*islice(row.values(), 3)]!r:.120}"


def _hash(text: str) -> str:
    data = text.encode("utf-8", "surrogatepass")
    return hashlib.blake2b(data, digest_size=_HASH_LENGTH // 2).hexdigest()


def _sortable(value: Any) -> str:
    """Return a letter for the value's kind, and a text that sorts as values of that kind do."""
    if value is None:
        return "-"
    if isinstance(value, dt.datetime):
        moment = value.replace(tzinfo=value.tzinfo or dt.UTC)
        return f"t{(moment - _EPOCH) // dt.timedelta(microseconds=1) + 10**18:019d}"
    if isinstance(value, int | float):
        return f"n{round(value * 10**6) + 10**30:031d}"
    return f"s{_natural(str(value))}"


def _natural(text: str) -> str:
    """Put each number's length before it, so that 9 sorts before 10."""
    counted = _DIGITS.sub(lambda number: f"{len(number[1]):02d}{number[1]}", text)
    return counted.encode("utf-8", "surrogatepass").hex()
