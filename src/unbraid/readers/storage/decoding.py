"""Turn blocks of bytes into text and lines, however they were saved."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from unbraid.errors import InputError
from unbraid.readers import limits

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_SCRIPTS = [
    *("cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"),
    *("cp932", "euc_jp", "gb18030", "big5", "cp949"),
]
# IRC's colour and style codes count as text. A crash can leave a run of NULs in a log.
_CONTROL = re.compile(rb"\0+|[\x01\x04-\x08\x0e\x10\x12-\x15\x17-\x1a\x1c\x7f]")
_UNFINISHED_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]{0,3}\Z")


def is_binary(start: bytes) -> bool:
    """Tell from a file's first bytes whether it is not text."""
    start = start[:4096]
    if start.startswith(codecs.BOM_UTF8) or _wide_encoding(start):
        return False
    controls = _CONTROL.findall(start)
    return len(controls) * 20 > len(start) - sum(map(len, controls))


def decode(
    blocks: Iterable[bytes], encoding: str | None, warn: Callable[[str], None]
) -> Iterator[str]:
    """Yield the text as it arrives, without a leading byte-order mark."""
    blocks = iter(blocks)
    first = next(blocks, b"")
    wide = _wide_encoding(first)
    if encoding in ("utf-16", "utf-32"):
        encoding = wide or f"{encoding}-le"
    encoding = encoding or wide
    blocks = chain([first], blocks)
    chunks = filter(None, _known(blocks, encoding, warn) if encoding else _mixed(blocks, warn))
    yield next(chunks, "").removeprefix("\ufeff")
    yield from chunks


def split_lines(chunks: Iterable[str], label: str) -> Iterator[str]:
    """Yield each line as soon as it is whole, without its line feed.

    Only a line feed ends a line, unless the text has the carriage returns of old Macs instead.
    The carriage return of a Windows line end is left to the caller.
    """
    chunks = iter(chunks)
    first = next(chunks, "")
    lone_returns = first[:-1].replace("\r\n", "").count("\r")
    old_mac = lone_returns > first.count("\n") and "\r" in first.partition("\n")[0][:-1]
    count, rest = 0, ""
    for chunk in chain([first], chunks):
        lines = chunk.split("\r" if old_mac else "\n")
        lines[0] = rest + lines[0]
        if len(lines[0]) > limits.RECORD_LENGTH:
            raise InputError(f"{label}, line {count + 1}: {limits.too_long('line')}")
        rest = lines.pop()
        count += len(lines)
        yield from lines
    if rest:
        yield rest


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    even, odd = start[0:512:2], start[1:512:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if len(high) > 3 and high.count(0) > len(high) / 3 and low.count(0) < len(low) / 20:
            return encoding
    return None


def _known(blocks: Iterable[bytes], encoding: str, warn: Callable[[str], None]) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    for block in chain(filter(None, blocks), [b""]):
        state = decoder.getstate()
        try:
            yield decoder.decode(block, final=not block)
        except UnicodeDecodeError:
            warn(f"bytes that are not {encoding} were replaced; --encoding sets the encoding")
            decoder.setstate(state)
            decoder.errors = "replace"
            yield decoder.decode(block, final=not block)


def _mixed(blocks: Iterable[bytes], warn: Callable[[str], None]) -> Iterator[str]:
    """Read each line as UTF-8 if it is that, and else in the file's one older encoding."""
    older = None
    for block in _whole_characters(blocks):
        try:
            yield block.decode()
        except UnicodeDecodeError:
            lines = block.splitlines(keepends=True)
            if older is None and (sample := [line for line in lines if not _is_utf8(line)]):
                older = _guess(b"".join(sample))
                warn(f"lines that are not UTF-8 were read as {older}; --encoding sets another")
            elif older is None:
                warn("bytes that are not UTF-8 were replaced; --encoding sets the encoding")
            yield "".join(
                line.decode(older if older and not _is_utf8(line) else "utf-8", "replace")
                for line in lines
            )


def _whole_characters(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        block = rest + block
        # No older encoding uses these bytes inside a character.
        cut = block.rfind(b"\n") + 1 or max(block.rfind(b"\r"), block.rfind(b" ")) + 1
        if not cut:
            unfinished = _UNFINISHED_CHARACTER.search(block, max(0, len(block) - 4))
            cut = unfinished.start() if unfinished else len(block)
        rest = block[cut:]
        yield block[:cut]
    yield rest


def _is_utf8(line: bytes) -> bool:
    """Allow for a character that was cut in two, as IRC servers do to long lines."""
    if line.isascii():
        return True
    readable = line.decode(errors="ignore")
    lost = len(line.decode(errors="replace")) - len(readable)
    return lost <= len(readable) - len(readable.encode("ascii", "ignore"))


def _guess(sample: bytes) -> str:
    # Accents come one at a time, and detectors are unreliable on a few of them.
    words = re.findall(rb"[\x80-\xff]+(?:[@-~][\x80-\xff]+)*", sample)
    high = [sum(byte > 127 for byte in word) for word in words]
    if 2 * sum(count for count in high if count > 3) < sum(high):
        return "cp1252"
    import charset_normalizer

    best = charset_normalizer.from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()
    return best.encoding if best else "cp1252"
