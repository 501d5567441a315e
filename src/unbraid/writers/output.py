"""Choose a format and a destination, and send the messages there."""

import datetime as dt
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TextIO

from unbraid.chat import Message
from unbraid.errors import OutputError
from unbraid.files import refuse_overwriting
from unbraid.readers.options import checked
from unbraid.readers.selection import Selection
from unbraid.writers.changes import Earlier
from unbraid.writers.destinations import (
    is_special,
    names_folder,
    open_file,
    open_folder,
    open_stdout,
)
from unbraid.writers.formats import FORMATS


def write(
    messages: Iterable[Message],
    output: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    by_thread: bool = False,
    max_chars: int | None = None,
    live: bool = False,
    append: bool = False,
    changed_since: str | os.PathLike[str] | None = None,
    channels: Collection[str] | str | None = None,
    since: dt.datetime | str | None = None,
    until: dt.datetime | str | None = None,
) -> int:
    """Write messages in bounded memory, and return how many there were.

    Args:
        messages: Channels may be interleaved.
        output: A path, which is written whole or not at all. None or `-` is standard output.
        format: A name in `FORMATS`. By default the extension of `output` decides; on standard
            output, a terminal gets `text` and a pipe gets `jsonl`.
        by_thread: Write one record for each thread instead of each message.
        max_chars: With `by_thread`, split a thread whose text is longer than this.
        live: Write and flush each message as it arrives, straight into `output`.
        append: With `live`, go on after what `output` holds.
        changed_since: With `by_thread`, an earlier output. Only what differs from it is written.
        channels, since, until: With `changed_since`, what `read` was asked for. The earlier
            output's threads outside that are left alone.

    Raises:
        OutputError: The output cannot be written. Options that do not fit together and a path
            that cannot be opened are refused before any message is pulled.
        BrokenPipeError: The reader of standard output has gone.
    """
    target = "-" if output is None else os.fspath(output)
    path = None if target in ("-", "/dev/stdout") else Path(target)
    name = format or _default_format(target, path, by_thread=by_thread)
    _check(name, by_thread=by_thread, max_chars=max_chars, live=live)
    earlier = None
    if changed_since is not None:
        if not by_thread:
            raise OutputError("--changed-since needs --by-thread")
        # The changes alone would take the place of the records that the next run compares with.
        refuse_overwriting(target, [os.fspath(changed_since)])
        earlier = Earlier(Path(changed_since), Selection(checked(channels, since, until)))
    chosen = FORMATS[name]
    count = 0

    def counted() -> Iterator[Message]:
        nonlocal count
        for message in messages:
            count += 1
            yield message

    if chosen.owns:
        if path is None:
            raise OutputError(f"{name} output is a folder, so it cannot go to standard output")
        with open_folder(path, chosen.owns) as folder:
            chosen.write(counted(), folder)
        return count

    if chosen.binary and path is None:
        raise OutputError(f"{name} output is binary, so it needs a file: name one with -o")
    if path and names_folder(target):
        raise OutputError(f"cannot write {target}: it is a folder, and {name} output is a file")
    opened = open_file(path, direct=live, append=append) if path else open_stdout()
    with opened as stream:
        if live and chosen.live:
            chosen.live(_flushing(counted(), stream), stream)
        elif by_thread and chosen.records:
            # The model of questions takes a quarter of a second to import.
            from unbraid.writers.passages import passages

            records = passages(counted(), max_chars)
            chosen.records(earlier.changes(records) if earlier else records, stream)
        else:
            chosen.write(counted(), stream)
    return count


def _default_format(target: str, path: Path | None, *, by_thread: bool) -> str:
    if path is None:
        return "text" if sys.stdout.isatty() and not by_thread else "jsonl"
    for name, candidate in FORMATS.items():
        if path.suffix.lower() in candidate.extensions:
            return name
    if names_folder(target):
        return "convokit"
    if is_special(path):
        return "jsonl"
    endings = ", ".join(candidate.extensions[0] for candidate in FORMATS.values())
    raise OutputError(
        f"cannot tell the format of {target}: end its name with one of {endings}, or give --format"
    )


def _check(name: str, *, by_thread: bool, max_chars: int | None, live: bool) -> None:
    if name not in FORMATS:
        raise OutputError(f"unknown output format {name!r}: choose from {', '.join(FORMATS)}")
    if max_chars is not None and not by_thread:
        raise OutputError("--max-chars needs --by-thread")
    if max_chars is not None and max_chars < 1:
        raise OutputError(f"--max-chars must be at least 1, not {max_chars}")
    if by_thread and live:
        raise OutputError("--by-thread needs finished threads, so it cannot go with --follow")
    for wanted, flag, writer in ((by_thread, "--by-thread", "records"), (live, "--follow", "live")):
        able = [other for other, candidate in FORMATS.items() if getattr(candidate, writer)]
        if wanted and name not in able:
            raise OutputError(f"{flag} cannot write {name}: choose from {', '.join(able)}")


def _flushing(messages: Iterable[Message], stream: TextIO) -> Iterator[Message]:
    """Flush what has been written before each wait for a message."""
    stream.flush()
    for message in messages:
        yield message
        stream.flush()
