"""Turn a stream, compressed or not, into blocks of bytes."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import zstandard

from unbraid.errors import InputError
from unbraid.readers import limits

BLOCK = 2**17

_MAGIC = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_OPENERS: dict[str, Any] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
# Pushshift's dumps were packed with `zstd --long=31`.
_ZSTD_WINDOW = 2**31
# Four bytes of Zstandard can unpack to 128 KiB, so the size of a step bounds the memory.
_ZSTD_STEP = 1024
_VETTED = 2**19
_DAMAGE = (
    EOFError,
    ValueError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
)


@contextmanager
def explained(label: str) -> Iterator[None]:
    """Turn what the system and the unpacking libraries raise into an `InputError`."""
    try:
        yield
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {label}: {error.strerror}") from error
        raise InputError(f"{label} is damaged or cut short: {error}") from error


def is_compressed(start: bytes) -> bool:
    """Tell from a file's first bytes whether it is gzip, bzip2, xz or Zstandard."""
    return _MAGIC.match(start) is not None


def check_expansion(label: str, packed: int, unpacked: int) -> None:
    """Refuse data that grows far more than any chat does."""
    if unpacked > limits.FREE_UNPACKED + limits.EXPANSION * packed:
        raise InputError(
            f"{label} unpacks to more than the limit of {limits.EXPANSION} times its size; "
            "if you trust it, unpack it first"
        )


def blocks(stream: IO[bytes], label: str) -> Iterator[bytes]:
    """Yield the content of a seekable stream from its start, unpacked if it is compressed."""
    stream.seek(0)
    magic = _MAGIC.match(stream.read(16))
    stream.seek(0)
    if magic is None:
        yield from _plain(stream)
        return
    opener = _OPENERS.get(magic.lastgroup or "")
    unpacked = 0
    for block in _plain(opener(stream)) if opener else _zstandard(stream):
        unpacked += len(block)
        check_expansion(label, stream.tell(), unpacked)
        yield block


def vet(stream: IO[bytes], label: str) -> None:
    """Unpack the start and discard it, which finds a bomb far sooner than parsing it would."""
    if is_compressed(stream.read(16)):
        for _ in blocks(stream, label):
            if stream.tell() > _VETTED:
                return


def _plain(stream: IO[bytes]) -> Iterator[bytes]:
    while block := stream.read(BLOCK):
        yield block


def _zstandard(stream: IO[bytes]) -> Iterator[bytes]:
    # The library's own stream reader takes a file that is cut short for a whole one.
    decompressor = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
    frame = decompressor.decompressobj()
    ready = bytearray()
    while packed := (frame.eof and frame.unused_data) or stream.read(_ZSTD_STEP):
        if frame.eof:
            frame = decompressor.decompressobj()
        ready += frame.decompress(packed)
        while len(ready) >= BLOCK:
            yield bytes(ready[:BLOCK])
            del ready[:BLOCK]
    if not frame.eof:
        raise EOFError("the compressed data ends too early")
    if ready:
        yield bytes(ready)
