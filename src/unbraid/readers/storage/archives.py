"""List the files of a zip or tar archive without extracting them."""

import io
import os
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import IO, NamedTuple

from unbraid.errors import InputError
from unbraid.readers.storage.unpacking import check_expansion

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800


class Entry(NamedTuple):
    """A file in an archive."""

    name: str
    size: int
    open: Opener


def is_archive(start: bytes) -> bool:
    """Tell from a file's first bytes whether it is a zip or tar archive."""
    return start.startswith(_ZIP_MAGIC) or start[257:263] in (b"ustar\0", b"ustar ")


def is_office_document(start: bytes) -> bool:
    """Tell a spreadsheet or the like, which is a zip archive too, by its first entry."""
    parts = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"word/", b"mimetype")
    return start.startswith(_ZIP_MAGIC) and start[30:].startswith(parts)


def entries(stream: IO[bytes], label: str) -> list[Entry]:
    """Return the archive's regular files, which can be opened while `stream` is open."""
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    lister = _zip_entries if stream.read(4) in _ZIP_MAGIC else _tar_entries
    stream.seek(0)
    listed = list(lister(stream, label))
    check_expansion(label, size, sum(entry.size for entry in listed))
    return listed


def _zip_entries(stream: IO[bytes], label: str) -> Iterator[Entry]:
    try:
        archive = zipfile.ZipFile(stream)
    except zipfile.BadZipFile as error:
        raise zipfile.BadZipFile("its zip directory cannot be read") from error
    except (NotImplementedError, OverflowError, struct.error) as error:
        raise zipfile.BadZipFile(error) from error

    def open_member(info: zipfile.ZipInfo) -> IO[bytes]:
        if info.flag_bits & _ZIP_ENCRYPTED:
            raise InputError(f"{label} needs a password; unpack it first")
        try:
            return archive.open(info)
        except (NotImplementedError, OverflowError) as error:
            raise InputError(f"cannot read {label}: {error}; unpack it first") from error

    for info in archive.infolist():
        if not info.filename.endswith(("/", "\\")):
            yield Entry(_zip_name(info), info.file_size, partial(open_member, info))


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Slack and macOS write UTF-8 names without saying so."""
    if info.flag_bits & _ZIP_UTF8:
        return info.filename
    try:
        return info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename


def _tar_entries(stream: IO[bytes], label: str) -> Iterator[Entry]:
    archive = tarfile.TarFile(fileobj=stream)
    for info in archive:
        if info.isfile():
            yield Entry(info.name, info.size, partial(_open_tar_member, archive, info))
    # tarfile takes a damaged or missing header for the end, which really is a block of zeros.
    stream.seek(archive.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise InputError(f"{label} is damaged or cut short: the tar archive has no proper end")


def _open_tar_member(archive: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    return archive.extractfile(info) or io.BytesIO()
