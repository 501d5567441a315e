"""Open standard output, a file or a folder for writing. Text is always UTF-8."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, cast

from unbraid.errors import OutputError
from unbraid.files import replacing


def is_special(path: Path) -> bool:
    """Return whether `path` is a device, a FIFO or an open descriptor, which must stay in place."""
    if path == Path("/dev/stderr") or path.parent in (Path("/dev/fd"), Path("/proc/self/fd")):
        return True
    with _reporting(path):
        return path.exists() and not (path.is_file() or path.is_dir())


def names_folder(target: str) -> bool:
    """Return whether `target` is an existing folder or ends in a slash."""
    with _reporting(target):
        return target.endswith(("/", os.sep)) or Path(target).is_dir()


@contextmanager
def open_stdout() -> Iterator[TextIO]:
    """Yield standard output, whatever the locale's encoding is, and leave it open."""
    with _reporting("to standard output"):
        stream = sys.stdout
        stream.flush()
        # A notebook's standard output takes text only.
        if hasattr(stream, "buffer"):
            stream = cast(TextIO, codecs.getwriter("utf-8")(stream.buffer))
        yield stream
        stream.flush()


@contextmanager
def open_file(path: Path, *, direct: bool, append: bool = False) -> Iterator[TextIO]:
    """Yield a stream whose text replaces `path` at the end, or goes straight in if `direct`.

    With `append` too, it goes after what the file holds, on a line of its own.
    """
    special = is_special(path)
    with _reporting(path):
        if not (special or direct):
            with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        # A descriptor may lead to a file that the shell opened with `>>`.
        with path.open("a" if special or append else "w", encoding="utf-8", newline="") as stream:
            if not special and stream.tell() and _last_byte(path) != b"\n":
                stream.write("\n")
            yield stream


def _last_byte(path: Path) -> bytes:
    with path.open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        return stream.read()


@contextmanager
def open_folder(path: Path, owns: Callable[[Path], bool]) -> Iterator[Path]:
    """Yield a new folder that replaces `path`, if that is absent, empty or passes `owns`."""

    def check() -> None:
        if path.exists() and not path.is_dir():
            raise OutputError(f"cannot write the folder {path}: a file has that name")
        if path.exists() and any(path.iterdir()) and not owns(path):
            raise OutputError(f"will not replace {path}: it has files that unbraid did not write")

    with _reporting(path):
        check()
        with replacing(path) as draft:
            draft.mkdir()
            yield draft
            check()  # A long run leaves time for files to arrive.


@contextmanager
def _reporting(place: Path | str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {place}: {error.strerror or error}") from error
