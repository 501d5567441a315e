"""Read a log while it is being written."""

import codecs
import datetime as dt
import json
import os
import time
from array import array
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING

from unbraid.chat.message import Message
from unbraid.errors import InputError
from unbraid.readers import detection
from unbraid.readers.formats import FORMATS
from unbraid.readers.formats.base import Format
from unbraid.readers.options import DateOrder, Options, checked
from unbraid.readers.reading import Reading
from unbraid.readers.selection import placed
from unbraid.readers.storage import archives, decoding, inputs, unpacking
from unbraid.readers.storage.inputs import File

if TYPE_CHECKING:
    from unbraid.readers.live_pseudonyms import Register

POLL_SECONDS = 0.1

_REMEMBERED = 256
# A new log may well open with the same line or two as the old one.
_SURELY_A_COPY = 3
_JAPANESE_ESCAPE = b"\x1b$"


class _Following(Reading):
    def __init__(
        self, options: Options, on_broken: Callable[[str, str], None] | None, *, quiet: bool = False
    ) -> None:
        super().__init__(options, quiet=quiet)
        self._on_broken, self.is_live = on_broken, True

    def broken(self, file: File, place: str, problem: str, outcome: str = "skipped") -> None:
        if self._on_broken and outcome == "skipped":
            self._on_broken(place, problem)
        super().broken(file, place, problem, outcome)


def follow(
    input: str | os.PathLike[str],
    *,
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
    on_broken: Callable[[str, str], None] | None = None,
    register: "Register | None" = None,
) -> Iterator[Message]:
    """Yield each message of an IRC log or of JSON Lines as soon as its line is whole.

    Standard input (`-`) and pipes end when they are closed. A file is read from its start and
    then watched, through truncation and rotation, until Ctrl-C. Missing ids stay missing, and
    replies are not checked. The other options are those of `read`.

    Args:
        on_broken: Is told the place and the problem of each line that is skipped as broken.
        register: Where pseudonyms are kept from one run to the next.
    """
    options = checked(
        channels, since, until, timezone, date_order, encoding, columns, pseudonymise, strict
    )
    reading = _Following(options, on_broken)
    name = os.fspath(input)
    inputs.require(name)
    chosen = detection.format_named(format) if format else None
    if chosen and not chosen.follow:
        raise InputError(f"--follow reads IRC logs and JSON Lines, not {format}")
    return _follow(name, chosen, reading, register)


def _follow(
    name: str, chosen: Format | None, reading: Reading, register: "Register | None"
) -> Iterator[Message]:
    options, selection = reading.options, reading.selection
    messages = (m for m in _messages(name, chosen, reading) if selection.wants(m.channel))
    selected: Iterator[Message] = (
        placed(messages, options.timezone) if options.timezone else messages
    )
    if options.pseudonymise:
        from unbraid.readers.live_pseudonyms import LivePseudonyms

        pseudonyms = LivePseudonyms(register)
        if name != inputs.STDIN and (path := Path(name)).is_file():
            # As in a batch run, those who speak later in the file are known from its start.
            file = inputs.on_disk(path, named=True)
            so_far = _parse(file.blocks(), file, chosen, reading.ahead())
            deque(pseudonyms.hidden(m for m in so_far if selection.wants(m.channel)), 0)
        selected = pseudonyms.hidden(selected)
    with suppress(KeyboardInterrupt):
        yield from selection.in_period(selected) if selection.has_period else selected
    reading.summarise()


def _messages(name: str, chosen: Format | None, reading: Reading) -> Iterator[Message]:
    reading.can_reread = name != inputs.STDIN and Path(name).is_file()
    if name == inputs.STDIN:
        yield from _parse(_arriving(inputs.standard_input(), name), inputs.piped(), chosen, reading)
        return
    path, seen = Path(name), array("q")
    while True:
        file = inputs.on_disk(path, named=True)
        with unpacking.explained(name):
            stream = path.open("rb", buffering=0)
        with stream:
            if not reading.can_reread:
                yield from _parse(_arriving(stream, name), file, chosen, reading)
                return
            yield from _unseen(_parse(_growing(stream, path), file, chosen, reading), seen)


def _unseen(messages: Iterator[Message], seen: "array[int]") -> Iterator[Message]:
    """Pass over the start of a log that is a copy of the one before.

    Args:
        seen: A hash of each message of that log. It becomes this one's where they differ.
    """
    held: list[Message] = []
    for position, message in enumerate(messages):
        mark = hash((message.channel, message.id, message.speaker, message.time, message.text))
        if position < len(seen) and seen[position] == mark:
            is_copy = position + 1 >= min(len(seen), _SURELY_A_COPY)
            held = [] if is_copy else [*held, message]
            continue
        del seen[position:]
        seen.append(mark)
        yield from (*held, message)
        held = []


def _parse(
    blocks: Iterator[bytes], file: File, chosen: Format | None, reading: Reading
) -> Iterator[Message]:
    start = next(blocks, b"")
    if decoding.is_binary(start) or archives.is_archive(start) or unpacking.is_compressed(start):
        raise InputError(f"{file.label} is binary or compressed; --follow reads plain text")
    blocks, encoding = chain([start], blocks), reading.options.encoding
    is_json = start.lstrip(codecs.BOM_UTF8 + b" \t\r\n").startswith(b"{")
    if not (encoding or is_json) and json.detect_encoding(start) == "utf-8":
        is_clear = reading.can_reread and file.encoding.is_sure
        encoding = reading.guessed_encoding(file) if is_clear else "utf-8"
        blocks = _surely_utf_8(blocks, file.label) if encoding == "utf-8" else blocks
    text = decoding.decode(blocks, encoding, partial(reading.warn, file))
    lines = decoding.split_lines(text, file.label, keepends=True)
    format, start_lines = chosen, list[str]()
    while not format and (line := next(lines, None)) is not None:
        format = _format_of(line, len(start_lines) + 1, file, reading)
        start_lines.append(line if format else "")
    format = format or FORMATS["irc"]
    assert format.follow
    anything = False
    for message in format.follow(chain(start_lines, lines), file, reading):
        anything = True
        yield message
    if reading.first_fault and not anything:
        raise InputError(f"--follow reads IRC logs and JSON Lines; {reading.first_fault}")


def _surely_utf_8(blocks: Iterator[bytes], label: str) -> Iterator[bytes]:
    """Pass a log on, unless its first text beyond ASCII is not UTF-8.

    One line is too little to guess another encoding from.
    """
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    for block in blocks:
        if block.isascii() and _JAPANESE_ESCAPE not in block:
            yield block
            continue
        lines = iter(block.splitlines(keepends=True))
        for line in lines:
            text = decoder.decode(line)
            if _JAPANESE_ESCAPE in line or text.count("\ufffd") > line.count("\ufffd".encode()):
                raise InputError(f"{label} is not UTF-8: name its encoding with --encoding")
            yield line
            if not text.isascii():
                yield from chain([b"".join(lines)], blocks)


def _format_of(line: str, number: int, file: File, reading: Reading) -> Format | None:
    """Return None for a blank or a broken line, which must not decide how the rest is read."""
    if not line.strip():
        return None
    if line.lstrip().startswith("{"):
        return FORMATS["jsonl"]
    irc, faults = FORMATS["irc"], list[object]()
    assert irc.follow
    # To tell the format, any order of day and month will do.
    trial = _Following(reading.options, lambda *fault: faults.append(fault), quiet=True)
    trial.is_live = trial.can_reread = False
    list(irc.follow([line], file, trial))
    if faults:
        reading.broken(file, f"line {number}", "neither a JSON object nor a line of an IRC log")
    return None if faults else irc


def _arriving(stream: IO[bytes], label: str) -> Iterator[bytes]:
    """Yield whatever has come, without waiting for a full block."""
    with unpacking.explained(label):
        yield from iter(partial(getattr(stream, "read1", stream.read), unpacking.BLOCK), b"")


def _growing(stream: IO[bytes], path: Path) -> Iterator[bytes]:
    """Yield a file's bytes as they come, until it is cut back or another takes its name."""
    last = b""
    with unpacking.explained(str(path)):
        while True:
            replaced = _is_replaced(stream, path)
            # Comparing bytes also catches a file that was cut back and has already grown again.
            stream.seek(-len(last), os.SEEK_CUR)
            if stream.read(len(last)) != last:
                return
            if block := stream.read(unpacking.BLOCK):
                last = (last + block)[-_REMEMBERED:]
                yield block
            elif replaced:
                return
            else:
                time.sleep(POLL_SECONDS)


def _is_replaced(stream: IO[bytes], path: Path) -> bool:
    """After a rotation the writer keeps to the old file for a while, and the new one is empty."""
    try:
        named = path.stat()
        return named.st_size > 0 and not os.path.samestat(named, os.fstat(stream.fileno()))
    except FileNotFoundError:
        return False
