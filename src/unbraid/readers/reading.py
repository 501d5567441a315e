"""What the formats share during one pass over the inputs."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from unbraid import progress
from unbraid.chat.message import Message
from unbraid.errors import InputError
from unbraid.readers.options import Options
from unbraid.readers.selection import Selection
from unbraid.readers.storage import decoding
from unbraid.readers.storage.inputs import File
from unbraid.readers.unique import UniqueNames

_Record = TypeVar("_Record")
_Value = TypeVar("_Value")
_SHOWN = 10

logger = logging.getLogger("unbraid")


class RecordError(Exception):
    """One record cannot be read. The rest of its file can."""


class Reading:
    """The options, the channel names in use, and the account of what went wrong.

    A quiet reading, for looking ahead, reports nothing and leaves nothing out.

    Attributes:
        aliases: Other names of people, by speaker id, which only pseudonymising needs.
        channel: Returns the unique name for (name, identity).
        exported_at: When a file says that it was made, in epoch seconds.
        is_live, can_reread: Whether more may come, and whether what has come can be read again.
        is_sample: Whether these are just some of the rows, in any order, so a guess may not hold.
        place: Where the record that `convert` is at lies in its file.
    """

    def __init__(self, options: Options, *, quiet: bool = False) -> None:
        self.options = options
        self.selection = Selection(None if quiet else options)
        self.aliases: defaultdict[str, set[str]] = defaultdict(set)
        self.channel = UniqueNames().unique
        self.exported_at: dict[File, float] = {}
        self.place = ""
        self.faults = 0
        self.first_fault: str | None = None
        self.quiet, self.is_live, self.can_reread = quiet, False, True
        self.is_sample = False
        self._warned: dict[str, set[str]] = {}
        self._made: dict[str, Any] = {}
        self._bytes_read: dict[File, int] = {}
        self._done = self._total = 0

    def ahead(self) -> "Reading":
        """Return a quiet reading with the same options."""
        return Reading(self.options, quiet=True)

    def show_progress(self, files: Iterable[File]) -> None:
        """From now on, report what share of these files' bytes has been read."""
        self._bytes_read = dict.fromkeys(files, 0)
        self._total = sum(file.stored_size() for file in self._bytes_read)

    def _reach(self, file: File, position: int) -> None:
        if (step := position - self._bytes_read.get(file, position)) > 0:
            self._bytes_read[file] = position
            self._done += step
            progress.report("reading", self._done / max(self._total, self._done))

    def text(self, file: File, encoding: str | None = None) -> Iterator[str]:
        """Yield a file's text in pieces. By default it is Unicode, as JSON and HTML exports are."""
        blocks = file.blocks(partial(self._reach, file))
        return decoding.decode(blocks, self.options.encoding or encoding, partial(self.warn, file))

    def lines(self, file: File, *, keepends: bool = False) -> Iterator[str]:
        """Yield the lines of a table or a log, which people save in any encoding."""
        text = self.text(file, self.options.encoding or self.guessed_encoding(file))
        return decoding.split_lines(text, file.label, keepends=keepends)

    def guessed_encoding(self, file: File) -> str:
        name, is_sure = file.encoding
        if not is_sure:
            raise InputError(
                f"{file.label}: the encoding is not clear; name it with --encoding: cp1252 for "
                "a file saved on Windows in a Western language, utf-8 if only a few bytes are "
                f"broken, or another (the best guess is {name or 'none'})"
            )
        if not name.startswith("utf"):
            self.warn(file, f"the text was read as {name}; --encoding sets another")
        return name

    def cached(self, key: str, make: Callable[[], _Value]) -> _Value:
        """Return what `make` made when `key` was first asked for, such as a list of users."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def persona(self, bot_id: str, name: str) -> str:
        """Return a speaker id for each name that a bot posts under, as a bridge does for people."""
        return self.cached("personas", UniqueNames).unique(bot_id, f"{bot_id} {name}")

    def add_aliases(self, speaker_id: str, *names: str) -> None:
        """Note names that a person goes by."""
        if self.options.pseudonymise:
            self.aliases[speaker_id].update(filter(None, names))

    def warn(self, file: File, warning: str) -> None:
        """Say what was assumed about a file: once, and not for every file of a large export."""
        files = self._warned.setdefault(warning, set())
        if not self.quiet and file.label not in files and len(files) < _SHOWN:
            files.add(file.label)
            more = " (not repeated for further files)" if len(files) == _SHOWN else ""
            logger.warning("%s: %s%s", file.label, warning, more)

    def broken(self, file: File, place: str, problem: str, outcome: str = "skipped") -> None:
        """Report and count a broken record, or stop if the reading is strict."""
        if self.quiet:
            return
        fault = f"{file.label}, {place}: {problem}"
        if self.options.strict:
            raise InputError(fault)
        self.faults += 1
        self.first_fault = self.first_fault or fault
        if self.faults <= _SHOWN:
            logger.warning("%s; %s", fault, outcome)

    def convert(
        self,
        file: File,
        records: Iterable[tuple[str, _Record]],
        convert: Callable[[_Record], Message | None],
    ) -> Iterator[Message]:
        """Yield the message of each (place, record), and report those that are broken."""
        for self.place, record in records:
            try:
                message = convert(record)
            except RecordError as error:
                self.broken(file, self.place, str(error))
            else:
                if message is not None:
                    yield message

    def summarise(self) -> None:
        """Give the closing count of broken records."""
        if self.faults:
            records = "record" if self.faults == 1 else "records"
            logger.warning(
                "%s broken %s in all; --strict stops at the first", f"{self.faults:,}", records
            )
