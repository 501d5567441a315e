"""The start of a file, in the forms that formats recognise it by."""

import re
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from unbraid.errors import InputError
from unbraid.readers.parsing import columns, json_stream
from unbraid.readers.parsing.json_values import Record, as_record, loads, records_in
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage import archives, decoding
from unbraid.readers.storage.inputs import File

_LINES = 200
_RECORDS = 20
_WRAPPERS = ("messages", "data", "records", "rows", "items", "results", "events", "chunk", "value")
# A log's `[10:00]` and `[LINE]` open with a bracket too.
_JSON = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[][{"]|[\w.+-]+\s*,|$))')


class Sample:
    """Each form is worked out when it is first asked for."""

    def __init__(self, file: File, reading: Reading) -> None:
        self.file = file
        self.start = file.start()
        self.reading = reading.ahead()

    @cached_property
    def is_text(self) -> bool:
        """Whether the file is neither binary nor an archive."""
        return not (decoding.is_binary(self.start) or archives.is_archive(self.start))

    @cached_property
    def text(self) -> str:
        """The text of the first block, in an encoding that is good enough to tell its format."""
        guess = decoding.guess([self.start])
        encoding = self.reading.options.encoding or (guess.name if guess.is_sure else None)
        return "".join(decoding.decode([self.start], encoding, lambda warning: None))

    @property
    def is_html(self) -> bool:
        """Whether the file is a web page."""
        return re.match(r"\s*<(?:!doctype|html|!--)", self.text, re.IGNORECASE) is not None

    @cached_property
    def lines(self) -> list[str]:
        """The first lines that are not blank."""
        lines = decoding.split_lines([self.text], self.file.label)
        return list(islice(filter(str.strip, lines), _LINES))

    @cached_property
    def json(self) -> Any:
        """The beginning of the first JSON value, or None."""
        return json_stream.outline(self.text, _RECORDS) if _JSON.match(self.text) else None

    @property
    def fields(self) -> Record:
        """The first fields of the top-level JSON object, if there is one."""
        return as_record(self.json)

    @cached_property
    def route(self) -> json_stream.Route | None:
        """The way to the array of records, or None if objects simply follow one another."""
        if isinstance(self.json, list) and (any(records_in(self.json)) or "{" not in self.text):
            return ()
        if columns.missing(columns.match(self.fields, self.reading.options.columns)):
            for key in _WRAPPERS:
                if isinstance(self.fields.get(key), list):
                    return (key,)
        return None

    @cached_property
    def line_records(self) -> list[Record]:
        """The objects among the first lines, if this is JSON Lines."""
        if not self.lines or self.route is not None or (self.fields and self.lines[0] == "{"):
            return []
        lines = self.lines[:_RECORDS]
        if len(lines) == 1 and self.json is not None:
            # The first record may be longer than the sample.
            with suppress(InputError):
                whole = decoding.split_lines(self.reading.text(self.file), self.file.label)
                lines = [next(filter(str.strip, whole), "")]
        records = []
        for line in lines:
            with suppress(RecordError):
                records.append(loads(line) if line.lstrip().startswith("{") else None)
        # One line of JSON may just have been pasted into a chat.
        found = list(records_in(records))
        return found if lines[0].lstrip().startswith("{") or 2 * len(found) >= len(lines) else []

    def has_record(self, *keys: str) -> bool:
        """Tell whether one of the first JSON records has all these fields."""
        return any(record.keys() >= set(keys) for record in self.records)

    @cached_property
    def records(self) -> list[Record]:
        """The first JSON records, however they are laid out."""
        if self.route is None:
            return self.line_records or ([self.fields] if self.fields else [])
        found = list(records_in(self.fields[self.route[0]] if self.route else self.json))
        if len(found) == 1:
            # It may be longer than the sample.
            with suppress(InputError):
                whole = islice(json_stream.stream(self.file, self.reading, [self.route]), 1)
                found = [record for _, (record, _) in whole] or found
        return found[:_RECORDS]
