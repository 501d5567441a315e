"""Report what share of the inputs' bytes has been read."""

from collections.abc import Iterable

from unbraid import progress
from unbraid.readers.storage.inputs import File


class Meter:
    """Counts only the files that it expects, and each byte once."""

    def __init__(self) -> None:
        self._reached: dict[File, int] = {}
        self._done = self._total = 0

    def expect(self, files: Iterable[File]) -> None:
        for file in files:
            self._reached[file] = 0
            self._total += file.measure()

    def reach(self, file: File, position: int) -> None:
        """Note that a file has been read up to this stored byte."""
        if (step := position - self._reached.get(file, position)) > 0:
            self._reached[file] = position
            self._done += step
            progress.report("reading", self._done / max(self._total, self._done))
