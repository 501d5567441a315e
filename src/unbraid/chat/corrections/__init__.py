"""Apply the corrections that a reader saved from the page.

`records` reads them, `finding` finds their messages, and `placing` changes links and threads.
"""

import logging
import os
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence

from unbraid.chat.corrections.finding import Finder, Matches
from unbraid.chat.corrections.placing import Placer
from unbraid.chat.corrections.records import Correction, Reference, load
from unbraid.chat.identity import identify
from unbraid.chat.message import Message
from unbraid.chat.store import DiskSequence
from unbraid.errors import InputError

logger = logging.getLogger("unbraid")

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_Named = dict[tuple[str | None, str | None], list[Reference]]


def apply_corrections(
    messages: Iterable[Message], path: Paths, *, strict: bool = False
) -> "Corrected":
    """Return the messages, with the parents and marks that a reader gave some of them.

    Give the result straight to `Threader.link`, which runs the model on the uncorrected messages,
    so that a correction changes nothing outside its own threads.

    Args:
        messages: As `read` yields them, before they are threaded.
        path: A file that the page saved, or several.
        strict: Raise `InputError` for a correction that cannot be applied, where otherwise a
            warning names it.

    Raises:
        InputError: At once, if a file cannot be read.
    """
    return Corrected(messages, Corrections(path, strict=strict))


class Corrections:
    """The corrections in some files. Of two about one message, the one made later stands."""

    def __init__(self, path: Paths, *, strict: bool = False) -> None:
        paths = [path] if isinstance(path, str | os.PathLike) else path
        self._files = {correction: each for each in paths for correction in load(each)}
        self._all = sorted(self._files, key=lambda correction: correction.made)
        self._strict = strict

    def applied(self, messages: Iterable[Message]) -> Generator[Message, None, None]:
        """Read all the messages, which have ids and may be linked, and yield them corrected."""
        matches = Matches(self._all)
        held = DiskSequence(map(matches.see, messages))
        named = self._named(matches)
        expected = {reference for references in named.values() for reference in references}
        placer = Placer(self._all, expected, self._refuse)
        for message in held:
            yield placer.place(message, named.get((message.channel, message.id), ()))

    def applied_live(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Yield each linked message at once. The first that fits a reference is taken for it."""
        finder = Finder(self._all)
        unmet = {reference for each in self._all for reference in each.references()}
        placer = Placer(self._all, unmet, self._refuse)
        for message in messages:
            named = [
                each for each, fit in finder.fits(message) if fit.same_repeat and each in unmet
            ]
            unmet.difference_update(named)
            yield placer.place(message, named)
        for correction in self._all:
            if correction in unmet:
                self._refuse(correction, "its message did not come")

    def _named(self, matches: Matches) -> _Named:
        """Return, by channel and id, the references of the corrections that stand."""
        standing = {}
        for correction in self._all:
            channels = matches.channels(correction)
            places = [(name, id) for name in channels for id in matches.ids(correction, name)]
            if len(places) == 1:
                standing[*places[0], correction.is_mark] = correction
            else:
                why = "several messages fit it" if places else "its message is not in the input"
                self._refuse(correction, why)
        named: _Named = defaultdict(list)
        for (channel, _, _), correction in standing.items():
            is_whole = not correction.parent or len(matches.ids(correction.parent, channel)) == 1
            for reference in correction.references() if is_whole else [correction]:
                if len(ids := matches.ids(reference, channel)) == 1:
                    named[channel, ids[0]].append(reference)
        return named

    def _refuse(self, correction: Correction, why: str) -> None:
        if correction.undone:
            return
        path = self._files[correction]
        refusal = f"{path}: the correction of {correction.describe()} is not applied: {why}"
        if self._strict:
            raise InputError(refusal)
        logger.warning("%s", refusal)


class Corrected(Iterator[Message]):
    """Corrected messages, which can be taken apart again until the first has been pulled."""

    def __init__(self, messages: Iterable[Message], corrections: Corrections) -> None:
        self.parts: tuple[Iterable[Message], Corrections] | None = messages, corrections
        self._messages = corrections.applied(identify(messages))

    def __next__(self) -> Message:
        self.parts = None
        return next(self._messages)


def taken_apart(messages: Iterable[Message]) -> tuple[Iterable[Message], Corrections | None]:
    """Return the messages as they were read, and any corrections to apply once they are linked."""
    return (isinstance(messages, Corrected) and messages.parts) or (messages, None)
