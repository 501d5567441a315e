"""From the names of inputs to their messages."""

import datetime as dt
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, islice

from unbraid.chat.identity import Identified, identify
from unbraid.chat.message import Message
from unbraid.chat.store import DiskCache
from unbraid.errors import InputError
from unbraid.readers import detection, merging
from unbraid.readers.detection import FileBatch
from unbraid.readers.formats.base import Format
from unbraid.readers.options import DateOrder, Options, checked
from unbraid.readers.parsing import sorting
from unbraid.readers.parsing.roots import with_roots
from unbraid.readers.reading import Reading
from unbraid.readers.selection import placed
from unbraid.readers.storage.inputs import files_in, require


def read(
    *inputs: str | os.PathLike[str],
    format: str | None = None,
    channels: Collection[str] | str | None = None,
    since: dt.datetime | str | None = None,
    until: dt.datetime | str | None = None,
    timezone: str | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    pseudonymise: bool = False,
    strict: bool = False,
    workspace_url: str | None = None,
) -> Iterator[Message]:
    """Yield the messages of chat exports, lazily and in bounded memory.

    Warnings go to the logger `unbraid`. A missing input or a wrong option raises `InputError` at
    once; an input that cannot be read raises it when its turn comes.

    Args:
        inputs: Files, folders, archives, or `-` for standard input.
        format: A key of `FORMATS`, if the content is not to decide.
        channels: Keep only these channels.
        since: Keep messages from this moment on.
        until: Keep messages before this moment. A bare date includes that day.
        timezone: The zone of times that have no offset. Other times are shown in it.
        date_order: How to read a date such as 01/02/03.
        encoding: The files' encoding, if it is not to be worked out.
        columns: The column of a table that holds a field, such as `{"text": "Comment"}`.
        pseudonymise: Replace people's names and ids.
        strict: Stop at the first broken record.
        workspace_url: The address of a Slack workspace or a Zulip server, for permalinks.
    """
    options = checked(
        channels,
        since,
        until,
        timezone,
        date_order,
        encoding,
        columns,
        pseudonymise,
        strict,
        workspace_url,
    )
    names = [os.fspath(name) for name in inputs]
    if not names:
        raise InputError("no input was given")
    for name in names:
        require(name)
    return Identified(_read(names, detection.format_named(format) if format else None, options))


def _read(names: list[str], chosen: Format | None, options: Options) -> Iterator[Message]:
    reading = Reading(options)
    selection = reading.selection
    with ExitStack() as stack:
        batches = detection.batches(
            found
            for name in names
            for found in detection.chat_files(name, files_in(name, stack), chosen, reading)
        )
        reading.show_progress(file for batch in batches for file in batch.files)
        groups = merging.groups(batches, reading)
        messages = _Batches(reading).messages(groups)
        if options.timezone:
            messages = placed(messages, options.timezone)
        if options.pseudonymise:
            from unbraid.readers.pseudonyms import Pseudonyms

            ahead = reading.ahead()
            everybody = _Batches(ahead).messages(groups)
            messages = Pseudonyms.of(everybody, ahead.aliases).hidden(messages)
        messages = identify(messages)
        if selection.has_period:
            # Ids come from the whole chat. Links and threads must then fit the part that is left.
            messages = identify(selection.in_period(messages))
        first = next(messages, None)
        if first is not None:
            yield first
            yield from messages
    reading.summarise()
    selection.conclude(first is not None)


class _Batches:
    """Reads each batch, orders and merges what needs it, and raises if there was no message."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._empty: InputError | None = None
        self._anything = False

    def messages(self, groups: list[list[FileBatch]]) -> Iterator[Message]:
        reading, rows_seen = self._reading, DiskCache()
        tables = sum(group[0].format.is_table for group in groups)
        for number, group in enumerate(groups):
            format, files = group[0]
            # Overlapping logs all take the first one's name.
            names: list[str | None] | None = [] if format.overlaps and len(group) > 1 else None
            if len(group) == 1 and format.order != "none":
                messages = self._read(group[0], None)
            else:
                exports = (merging.Export(batch, self._read(batch, names)) for batch in group)
                messages = merging.merged(exports, reading)
            if tables > 1 and format.is_table:
                messages = merging.without_repeated_rows(messages, number, rows_seen)
            if format.is_table:
                messages = with_roots(messages)
            yield from format.finish(messages, files[0], reading) if format.finish else messages
        if self._empty and not self._anything and not reading.quiet:
            raise self._empty

    def _read(self, batch: FileBatch, names: list[str | None] | None) -> Iterator[Message]:
        reading, (format, files) = self._reading, batch
        passed_over = reading.selection.passed_over
        reading.first_fault = None
        messages = format.read(files, reading)
        if format.order == "reversible":
            messages = sorting.oldest_first(messages, sorting.seconds)
        start = list(islice(messages, sorting.ORDER_SAMPLE))
        if not start and reading.selection.passed_over == passed_over and not reading.quiet:
            why = f"has no readable message; {reading.first_fault}" if reading.first_fault else None
            error = InputError(f"{files[0].label} {why or 'holds no messages'}")
            if files[0].named:
                raise error
            self._empty = self._empty or error
            return
        self._anything = True
        messages = chain(start, messages)
        if format.order == "kept" and sorting.is_newest_first(start):
            reading.warn(files[0], "the newest message is first, so it is read from the end")
            messages = sorting.from_the_last(messages)
        if names is not None and start:
            names.append(start[0].channel)
            messages = _renamed(messages, names[-1], names[0])
        if reading.options.channels:
            messages = (message for message in messages if reading.selection.wants(message.channel))
        yield from messages


def _renamed(messages: Iterable[Message], old: str | None, new: str | None) -> Iterator[Message]:
    for message in messages:
        if message.channel == old:
            message.channel = new
        yield message
