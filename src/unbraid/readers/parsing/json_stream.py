"""Stream the records out of a JSON document of any size."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import ijson

from unbraid.errors import InputError
from unbraid.readers import limits
from unbraid.readers.parsing.json_values import Record, repair
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

#: The keys that lead to an array of records. `EACH` stands for every item of an array.
Route = tuple[str, ...]
EACH = "[]"

_Events = Iterator[tuple[str, Any]]
_SYNTAX = (ijson.JSONError, ValueError, ArithmeticError, SystemError)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# Python writes these for numbers that JSON has no word for.
_NOT_A_NUMBER = re.compile(r'(?<=[^\\]":)\s?(?:NaN|-?Infinity)(?=\s*[,}])')
# Comments, and the code fence around JSON that was pasted.
_ASIDE = re.compile(r"\n[ \t]*(?:```|// ).*")
_OUTLINE_EVENTS = 3000
_END: Any = object()


class _LimitError(Exception):
    pass


def outline(start: str) -> Any:
    """Return as much of the first JSON value as the start of a file holds, or None."""
    root: list[Any] = []
    with suppress(*_SYNTAX, _LimitError):
        events = islice(_Document([start]).events(), _OUTLINE_EVENTS)
        for first in islice(events, 1):
            _build(first, events, root)
    return root[0] if root else None


def stream(
    file: File, reading: Reading, routes: Collection[Route], needs: str | None = None
) -> Iterator[tuple[str, tuple[Record, Record]]]:
    """Yield (place, (record, owner)) for each object in the arrays that `routes` lead to.

    The owner is the object that holds the array, with its other fields. They normally come
    first; if the field `needs` has not, the file is read ahead for it.

    There is no way to go on after a syntax error. It ends the run, unless the file is one of a
    folder or an archive.
    """
    document = _Document(reading.text(file))
    finished_owners = _owners(file, reading.ahead(), routes)
    count, owners, complete = 0, 0, None
    try:
        for record, owner in document.walk(routes):
            if record is _END:
                owners, complete = owners + 1, None
                continue
            if complete is None:
                complete = owner
                if needs and needs not in owner:
                    complete = next((o for index, o in finished_owners if index == owners), owner)
            count += 1
            if isinstance(record, dict):
                yield f"record {count}", (record, complete)
            else:
                reading.broken(file, f"record {count}", "not a JSON object")
    except _LimitError as error:
        raise InputError(f"{file.label}, record {count + 1}: {error}") from None
    except _SYNTAX as error:
        place = f"line {_failing_line(reading.ahead().text(file), document.pieces)}"
        problem = "the JSON is cut short" if document.ended else f"not valid JSON ({_why(error)})"
        if file.named:
            raise InputError(f"{file.label}, {place}: {problem}") from None
        reading.broken(file, place, problem, "the rest of this file is skipped")


def _owners(
    file: File, reading: Reading, routes: Collection[Route]
) -> Iterator[tuple[int, Record]]:
    # An owner is whole once the next has ended, or the document.
    last: tuple[int, Record] | None = None
    with suppress(*_SYNTAX, _LimitError):
        walk = _Document(reading.text(file)).walk(routes)
        for current in enumerate(owner for record, owner in walk if record is _END):
            if last:
                yield last
            last = current
    if last:
        yield last


class _Document:
    """Feeds text to ijson, and sees that no one record grows beyond the limit."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self._chunks = chunks
        self._unfinished = 0
        self.pieces = 0
        self.ended = False

    def events(self) -> _Events:
        return chain.from_iterable(self._batches())

    def _batches(self) -> Iterator[list[tuple[str, Any]]]:
        batch = ijson.sendable_list()
        parser = ijson.basic_parse_coro(batch, multiple_values=True)
        try:
            for piece in _mended(self._chunks):
                if self._unfinished > limits.RECORD_LENGTH:
                    raise _LimitError(limits.too_long("record"))
                self._unfinished += len(piece)
                self.pieces += 1
                parser.send(piece.encode(errors="replace"))
                yield batch
                batch.clear()
            self.ended = True
            parser.close()
        except SystemError:
            # ijson's C parser leaves a half-made event when Python refuses an enormous integer.
            yield batch[:-1]
            raise ValueError("a number has too many digits") from None
        except _SYNTAX:
            yield batch
            raise
        finally:
            with suppress(*_SYNTAX):
                parser.close()
        yield batch

    def walk(self, routes: Collection[Route]) -> Iterator[tuple[Any, Record]]:
        """Yield (record, owner), and (`_END`, owner) after each array of records."""
        events = self.events()
        on_the_way = {route[:length] for route in routes for length in range(len(route) + 1)}

        def descend(first: tuple[str, Any], at: Route, owner: Record) -> Iterator[Any]:
            if first[0] == "start_array":
                for event in events:
                    if event[0] == "end_array":
                        break
                    if at in routes:
                        yield _build(event, events, []), owner
                        self._unfinished = 0
                    else:
                        yield from descend(event, (*at, EACH), owner)
                if at in routes:
                    yield _END, owner
            elif first[0] == "start_map":
                fields: Record = {}
                for kind, key in events:
                    if kind == "end_map":
                        break
                    if (*at, key) in on_the_way:
                        yield from descend(next(events), (*at, key), fields)
                    else:
                        fields[key] = _build(next(events), events, [])
                        self._unfinished = 0

        if not routes:
            for first in events:
                yield _build(first, events, []), {}
                self._unfinished = 0
        for first in events:
            yield from descend(first, (), {})


def _build(first: tuple[str, Any], events: _Events, root: list[Any]) -> Any:
    """Return the value that starts with `first`. It grows inside `root` as it is read."""
    parents: list[Any] = []
    current: Any = root
    key = None
    for kind, value in chain([first], events):
        if kind == "map_key":
            key = value
            continue
        if kind == "end_map" or kind == "end_array":
            current = parents.pop()
        else:
            opens = kind == "start_map" or kind == "start_array"
            if opens:
                value = {} if kind == "start_map" else []
            elif type(value) is Decimal:
                value = float(value)
            if type(current) is dict:
                current[key] = value
            else:
                current.append(value)
            if opens:
                parents.append(current)
                current = value
                if len(parents) > limits.NESTING:
                    raise _LimitError(limits.too_deep())
        if not parents:
            break
    return root[0]


def _mended(chunks: Iterable[str]) -> Iterator[str]:
    """Yield pieces that ijson accepts. A line feed is put before the first line too."""
    rest = "\n"
    for chunk in chain(filter(None, chunks), [""]):
        text = rest + chunk
        # Hold back what follows the last comma, so that no escape is cut in two.
        cut = text.rfind(",") + 1 if chunk and len(text) <= limits.RECORD_LENGTH else len(text)
        text, rest = repair(text[:cut]), text[cut:]
        if "```" in text or "// " in text:
            text = _ASIDE.sub("\n", text)
        if "NaN" in text or "Infinity" in text:
            text = _NOT_A_NUMBER.sub("null", text)
        if text:
            yield _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def _failing_line(chunks: Iterable[str], failing_piece: int) -> int:
    """Parse again, going line by line through the piece in which the parser stopped."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    line = 0
    with suppress(*_SYNTAX):
        for index, piece in enumerate(_mended(chunks), 1):
            for part in [piece] if index < failing_piece else re.findall(r".*\n|.+", piece):
                parser.send(part.encode(errors="replace"))
                events.clear()
                line += part.count("\n")
    with suppress(*_SYNTAX):
        parser.close()
    return line


def _why(error: Exception) -> str:
    reason = error.args[0] if error.args else ""
    text = reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)
    return text.partition("\n")[0].rpartition("error: ")[2].rstrip(".")[:80]
