"""Read the links in a model's answer, and keep good answers in the cache folder."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unbraid.errors import OutputError
from unbraid.files import cache_folder, write_whole
from unbraid.llm.prompt import Prompt

#: The parent of each message, by number. None is for one that starts a thread.
Parents = dict[int, int | None]

# Raising it disregards the cached answers. Version 1 took prose such as "at 10:05" for links.
_CACHE_VERSION = 2
# No number has a leading zero, as the minutes of a time may.
_NUMBER = r"(?:0|[1-9]\d{0,5})(?!\d)"
_PAIR = re.compile(rf"({_NUMBER}) ?: ?({_NUMBER}|-)")
# Nothing but pairs, perhaps after a label such as "Answer:", or in Markdown's marks.
_PAIRS_LINE = re.compile(
    rf"(?P<label>[^:]*[^\W\d]\**:)?[-\s*`]*+(?P<pairs>(?:{_PAIR.pattern}[\s,;.*`]*+)++)"
)
# How models mark thinking that the server leaves in the answer.
_THINKING_START = re.compile(
    r"[<◁\[](?:think(?:ing)?|thought|reasoning)[>▷\]]|<\|channel\|>analysis", re.IGNORECASE
)
_THINKING_END = re.compile(
    r"[<◁\[]/(?:think(?:ing)?|thought|reasoning)[>▷\]]|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)


def parse_answer(answer: str, asked: Collection[int]) -> Parents:
    """Return the parent of each asked message, or None for one that starts a thread.

    Only a list that follows any thinking, stands on lines of its own and covers every message
    counts. So neither a draft nor a time of day in a sentence becomes a link.

    Raises:
        ValueError: If there is no such list, a message has two parents, or one is not earlier.
    """
    said = _THINKING_START.split(_THINKING_END.split(answer)[-1])[0]
    whole = [pairs for pairs in _lists(said) if {n for n, _ in pairs} >= set(asked)]
    if not whole:
        raise ValueError("no list has an answer for every message")
    found: Parents = {}
    for number, parent in (pair for pairs in whole for pair in pairs if pair[0] in asked):
        if found.setdefault(number, parent) != parent:
            raise ValueError(f"message {number} has two parents")
        if parent is not None and parent >= number:
            raise ValueError(f"the parent of message {number} is not an earlier message")
    return {number: found[number] for number in asked}


def _lists(text: str) -> list[list[tuple[int, int | None]]]:
    """Return the (message, parent) pairs of each run of lines that hold only pairs."""
    lists: list[list[tuple[int, int | None]]] = [[]]
    for line in filter(str.strip, text.splitlines()):
        found = _PAIRS_LINE.fullmatch(line)
        if found is None or found["label"]:
            lists.append([])
        for number, parent in _PAIR.findall(found["pairs"] if found else ""):
            lists[-1].append((int(number), None if parent == "-" else int(parent)))
    return lists


def format_answer(parents: Parents) -> str:
    return " ".join(f"{n}:{'-' if parent is None else parent}" for n, parent in parents.items())


class AnswerCache:
    """One model's good answers, as numbers with no text.

    Raises:
        OutputError: If the folder cannot be written, which is found before any answer is paid for.
    """

    def __init__(self, url: str, name: str) -> None:
        source = hashlib.sha256(ascii((url, name, _CACHE_VERSION)).encode()).hexdigest()
        self._folder = cache_folder() / "answers" / source[:16]
        with self._naming_errors():
            self._folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()

    def get(self, prompt: Prompt) -> Parents | None:
        with self._naming_errors(), suppress(FileNotFoundError, ValueError):
            return parse_answer(self._path(prompt).read_text("ascii"), prompt.asked)
        return None

    def put(self, prompt: Prompt, parents: Parents) -> None:
        with self._naming_errors():
            write_whole(self._path(prompt), format_answer(parents).encode())

    def _path(self, prompt: Prompt) -> Path:
        return self._folder / prompt.digest[:32]

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, OutputError) as error:
            why = getattr(error.__cause__ or error, "strerror", error)
            raise OutputError(
                f"cannot use the cache folder {self._folder} ({why}); set UNBRAID_CACHE to another"
            ) from error
