"""Find the files in an input: a file, a folder, an archive or standard input."""

import io
import logging
import os
import re
import sys
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any

from unbraid.errors import InputError
from unbraid.files import is_earlier_output
from unbraid.readers.storage import archives, decoding, unpacking
from unbraid.readers.storage.archives import Opener
from unbraid.readers.storage.unpacking import explained

STDIN = "-"

_EXTENSIONS = re.compile(
    # Browsers and editors add a second one, as in `chan.log.txt`.
    r"(?<=.)(\.(log|txt|jsonl?|[ct]sv))?(\.[a-z][a-z0-9]{0,9})??(\.(gz|bz2|xz|zst))?\Z",
    re.IGNORECASE | re.DOTALL,
)
# What systems, tools and unbraid itself leave in a folder. Any other name may be chat, even with a
# dot first: Zulip's archive gives one to each topic that does not open with an ASCII letter.
_LITTER = re.compile(
    r"__MACOSX|\.(?:DS_Store|git(?:ignore|attributes|keep|hub)?|hg|svn|ipynb_checkpoints|Trash.*"
    r"|[_~#].*|.*\.(?:unbraid|part|sw[op]))",
    re.DOTALL,
)

logger = logging.getLogger("unbraid")


@dataclass(frozen=True, eq=False)
class File:
    """Bytes that can be read any number of times.

    Attributes:
        label: What to call it in a message.
        path: Absolute. An archive counts as a folder.
        open: Opens the stored bytes.
        named: Whether the user named this very file, rather than a folder or archive with it.
        find: Returns the file at another path in the same archive, or on the disk.
        archive: The path of the archive that holds it.
        size: The number of stored bytes, if an archive lists it.
    """

    label: str
    path: PurePath
    open: Opener
    named: bool
    find: Callable[[PurePath], "File | None"] = lambda path: None
    archive: PurePath | None = None
    size: int | None = None

    @property
    def stem(self) -> str:
        """The name without its extension."""
        return stem(self.path)

    @cached_property
    def encoding(self) -> decoding.Guess:
        """The encoding, for a format that does not fix it."""
        return decoding.guess(self.blocks())

    def blocks(self, reach: Callable[[int], None] = lambda position: None) -> Iterator[bytes]:
        """Yield the content, unpacked. `reach` is told how many stored bytes have been read."""
        with explained(self.label), self.open() as stream:
            for block in unpacking.blocks(stream, self.label):
                reach(stream.tell())
                yield block

    def stored_size(self) -> int:
        """Return the number of stored bytes."""
        if self.size is not None:
            return self.size
        with explained(self.label), self.open() as stream:
            return stream.seek(0, os.SEEK_END)

    def check_expansion(self) -> None:
        """Unpack the start and discard it, which finds a bomb far sooner than parsing it would."""
        with explained(self.label), self.open() as stream:
            for _ in unpacking.blocks(stream, self.label):
                if stream.tell() > 4 * unpacking.BLOCK:
                    return

    def start(self) -> bytes:
        """Return the first block."""
        return next(self.blocks(), b"")


def stem(path: PurePath) -> str:
    """Return a file's name without its extensions, spelled alike on every system."""
    return tidy_name(_EXTENSIONS.sub("", path.name, count=1))


def tidy_name(name: str) -> str:
    """Undo what file systems do to names: bytes left undecoded, and accents split off."""
    return unicodedata.normalize(
        "NFC", name.encode(errors="surrogateescape").decode(errors="replace")
    )


def require(name: str) -> None:
    """Raise `InputError` unless the input exists."""
    if name != STDIN:
        with explained(name or "''"):
            os.stat(name)  # noqa: PTH116 (Path would take "" for the current folder)


def standard_input() -> IO[bytes]:
    """Return standard input as bytes."""
    if sys.stdin is None:
        raise InputError("standard input is closed")
    return getattr(sys.stdin, "buffer", None) or io.BytesIO(sys.stdin.read().encode())


def piped(opener: Opener = io.BytesIO) -> File:
    """Return the file that stands for standard input."""
    return File("standard input", PurePath("/stdin"), opener, True)


def on_disk(path: Path, *, named: bool = False) -> File:
    """Return the file at `path`."""
    absolute = PurePath(os.path.normpath(path.absolute()))
    return File(str(path), absolute, lambda: path.open("rb"), named, _find_on_disk)


def files_in(name: str, stack: ExitStack) -> list[File]:
    """Return the files of one input in natural order. `stack` keeps them readable."""
    path = Path(name)
    with explained("standard input" if name == STDIN else name):
        if name == STDIN:
            files = [piped(_spool(_blocks_of(standard_input()), stack))]
        elif path.is_dir():
            files = list(map(on_disk, _walk(path)))
        elif path.is_file():
            files = [on_disk(path, named=True)]
        else:
            with path.open("rb") as pipe:
                files = [File(name, path.absolute(), _spool(_blocks_of(pipe), stack), True)]
    return sorted((member for file in files for member in _members(file, stack)), key=_natural)


def _find_on_disk(path: PurePath) -> File | None:
    return on_disk(Path(path)) if os.path.isfile(path) else None  # noqa: PTH113 (never raises)


def _is_litter(name: str) -> bool:
    return _LITTER.fullmatch(name) is not None


def _is_hidden_folder(name: str, label: str) -> bool:
    if is_hidden := name.startswith(".") and name != "..":
        logger.warning("passed over the hidden folder %s; name it to read it", label)
    return is_hidden


def _walk(folder: Path) -> Iterator[Path]:
    pending, seen = [folder], set()
    while pending:
        folder = pending.pop()
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            shown = (child for child in folder.iterdir() if not _is_litter(child.name))
            children = sorted(child for child in shown if not is_earlier_output(child))
            yield from filter(Path.is_file, children)
            folders = filter(Path.is_dir, children)
            pending.extend(each for each in folders if not _is_hidden_folder(each.name, str(each)))


def _natural(file: File) -> list[str]:
    """Sort `log` before `log 2`, and that before `log 10`."""
    parts = (*file.path.parent.parts, file.stem, file.path.name)
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in parts]


def _blocks_of(pipe: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(pipe.read, unpacking.BLOCK), b"")


def _spool(blocks: Iterable[bytes], stack: ExitStack) -> Opener:
    """Copy to a nameless temporary file, for data that cannot be read out of order."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    spool.writelines(blocks)
    spool.flush()
    return lambda: io.BufferedReader(_Cursor(spool))


class _Cursor(io.RawIOBase):
    """Reads a shared stream from a position of its own, so that a format can read ahead."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._position = stream, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._stream.seek(self._position)
        self._position = self._stream.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._position)
        size: int = self._stream.readinto(buffer)  # type: ignore[attr-defined]
        self._position += size
        return size


def _members(file: File, stack: ExitStack) -> list[File]:
    """Return an archive's files, or else the file itself."""
    start = file.start()
    if not archives.is_archive(start) or archives.is_office_document(start):
        return [file]
    with explained(file.label):
        stream = stack.enter_context(file.open())
        if unpacking.is_compressed(stream.read(16)):
            stream = stack.enter_context(_spool(file.blocks(), stack)())
        listed = archives.members(stream, file.label)
    by_path: dict[PurePath, File] = {}
    for name, size, opener in listed:
        parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
        if not any(map(_is_litter, parts)):
            path = file.path.parent.joinpath(file.stem, *parts)
            by_path[path] = File(
                f"{file.label}/{name}", path, opener, False, by_path.get, file.path, size
            )
    return list(by_path.values())
