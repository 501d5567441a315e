"""Readable threads: coloured and wrapped on a terminal, plain anywhere else."""

import textwrap
import zlib
from collections.abc import Iterable
from itertools import cycle
from typing import TextIO

from unbraid.chat import Message
from unbraid.writers.escapes import one_line
from unbraid.writers.sections import sections
from unbraid.writers.transcript import Entry, channel_name, entries, extent, heading

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")


def write(messages: Iterable[Message], stream: TextIO) -> None:
    """Write each channel's threads, one after another."""
    printer, colours = _Printer(stream), cycle(_COLOURS)
    with sections(messages, gather_notices=True) as found:
        for section in found:
            if section.opens_channel:
                printer.line((channel_name(section.opening), "bold underline"))
                printer.line()
            colour = next(colours) if section.kind == "thread" else "default"
            printer.line(
                (f"┌ {heading(section)}", f"bold {colour}"), (f"  {extent(section)}", "dim")
            )
            for entry in entries(section):
                printer.entry(entry, "│ ", colour)
            printer.line()


def write_live(messages: Iterable[Message], stream: TextIO) -> None:
    """Write messages as they arrive, each tagged with its channel and thread."""
    printer = _Printer(stream)
    for entry in entries(messages):
        tag, colour = channel_name(entry.message), "default"
        if entry.message.thread is not None:
            tag += f" {one_line(entry.message.thread)}"
            colour = _COLOURS[zlib.crc32(tag.encode()) % len(_COLOURS)]
        printer.entry(entry, f"[{tag}] ", colour)


class _Printer:
    """Writes lines of (text, style) spans. Text is never parsed as markup."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._console = None
        if stream.isatty():
            from rich.console import Console

            self._console = Console(file=stream, soft_wrap=True)

    def line(self, *spans: tuple[str, str]) -> None:
        if self._console is None:
            self._stream.write("".join(text for text, _ in spans).rstrip() + "\n")
        else:
            from rich.text import Text

            self._console.print(Text.assemble(*spans))

    def entry(self, entry: Entry, margin: str, colour: str) -> None:
        if entry.day:
            self.line((margin, colour), (entry.day, "dim"))
        clock = entry.clock and f"{entry.clock} "
        to = entry.to and f" → {entry.to}"
        colon = ": " if entry.speaker or to else ""
        lead = [(clock, "dim"), (entry.speaker, f"bold {colour}"), (to + colon, "dim")]
        # Later lines are indented, so that no text can pass for another message.
        indent = " " * (len(clock) + 2)
        style = "dim" if entry.message.kind == "system" else ""
        for line in entry.lines:
            taken = len(margin) + sum(len(text) for text, _ in lead)
            for piece in self._wrap(line, taken, len(margin + indent)):
                self.line((margin, colour), *lead, (piece, style))
                lead = [(indent, "")]
        if entry.doubt:
            self.line((margin + indent, colour), (f"({entry.doubt})", "dim italic"))

    def _wrap(self, line: str, first: int, later: int) -> list[str]:
        """Break `line` at spaces, given the columns taken on its first and its later rows."""
        if self._console is None:
            return [line]
        rows = textwrap.wrap(
            line,
            max(self._console.width, later + 20),
            initial_indent=" " * first,
            subsequent_indent=" " * later,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return [row[later if position else first :] for position, row in enumerate(rows)] or [""]
