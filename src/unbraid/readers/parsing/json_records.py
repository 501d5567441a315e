"""The records of a JSON file: one to a line, in an array, or in an array inside an object."""

from collections.abc import Iterable, Iterator

from unbraid.readers.parsing import json_stream
from unbraid.readers.parsing.json_values import Record, loads
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading, RecordError
from unbraid.readers.storage.decoding import split_lines
from unbraid.readers.storage.inputs import File


def records(file: File, reading: Reading) -> Iterator[tuple[str, Record]]:
    """Yield (place, record) for each record."""
    sample = Sample(file, reading)
    if sample.route is None and (sample.line_records or not sample.fields):
        return on_lines(split_lines(reading.text(file), file.label), file, reading)
    found = json_stream.stream(file, reading, [] if sample.route is None else [sample.route])
    return ((place, record) for place, (record, _) in found)


def on_lines(lines: Iterable[str], file: File, reading: Reading) -> Iterator[tuple[str, Record]]:
    """Yield (place, record) for each line of JSON Lines."""
    for number, line in enumerate(lines, 1):
        # Files that were joined have byte-order marks inside.
        if not (line := line.strip("\ufeff\0\x1a\x1e \t\r\n")):
            continue
        try:
            if not isinstance(record := loads(line), dict):
                raise RecordError("not a JSON object")
        except RecordError as error:
            reading.broken(file, f"line {number}", str(error))
        else:
            yield f"line {number}", record
