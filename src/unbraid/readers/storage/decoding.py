"""Turn blocks of bytes into text and lines."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from unbraid.errors import InputError
from unbraid.readers import limits

# What Windows and chat clients save in. Among DOS and Mac code pages, a short file is misjudged.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"),
    *("cp874", "cp932", "cp949", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255"),
    *("cp1256", "koi8-r", "euc_jis_2004", "gb18030", "big5hkscs", "iso2022_jp_2"),
)
# The bytes that chardet is shown. More do not make it surer, and one broken byte among them does
# make it unsure of UTF-8.
_SAMPLE = 500
# chardet's confidence is a likeness to a language, and a few bytes reach a high one by chance. So
# it is weighed by the root of their number. On real chat, wrong answers hardly ever reach this.
_SURE = 0.7
# IRC's colour and style codes count as text. A crash can leave a run of NULs in a log.
_CONTROL = re.compile(rb"\0+|[\x01\x04-\x08\x0e\x10\x12-\x15\x17-\x1a\x1c\x7f]")


class Guess(NamedTuple):
    """An encoding, and whether text may be read with it unasked."""

    name: str
    is_sure: bool


def is_binary(start: bytes) -> bool:
    """Tell from a file's first bytes whether it is not text."""
    start = start[:4096]
    controls = _CONTROL.findall(start)
    return len(controls) * 20 > len(start) - sum(map(len, controls)) and not _ask(start).name


def guess(blocks: Iterable[bytes]) -> Guess:
    """Ask chardet for the encoding of a table or a log, unless a byte-order mark states it."""
    start = next(blocks := iter(blocks), b"")
    if (stated := json.detect_encoding(start)) != "utf-8":
        return Guess(stated, True)
    sample = _words_beyond_ascii(chain([start], blocks))
    return Guess("utf-8", True) if _is_plain(sample) else _ask(sample)


def _words_beyond_ascii(blocks: Iterable[bytes]) -> bytes:
    """Return the first such words. Times, nicks and English would only dilute the evidence."""
    sample, rest = b"", b""
    for block in chain(blocks, [b"\n"]):
        # The block may end inside a character, so its last line waits for the next.
        text, _, rest = (rest + block).rpartition(b"\n")
        if len(rest) > limits.RECORD_LENGTH:
            text, rest = rest, b""
        if not _is_plain(text):
            sample += b" ".join(word for word in text.split() if not _is_plain(word)) + b" "
        if len(sample) > _SAMPLE:
            break
    return sample[:_SAMPLE]


def _is_plain(text: bytes) -> bool:
    # ISO-2022-JP writes Japanese in ASCII's bytes, after this escape.
    return text.isascii() and b"\x1b$" not in text


def _ask(sample: bytes) -> Guess:
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
    return Guess(found["encoding"] or "", found["confidence"] * len(sample) ** 0.5 >= _SURE)


def decode(
    blocks: Iterable[bytes], encoding: str | None, warn: Callable[[str], None]
) -> Iterator[str]:
    """Yield the text as it arrives. A byte that does not fit the encoding becomes U+FFFD.

    With no `encoding` it is UTF-8, or UTF-16 or UTF-32 if the first bytes say so, as in JSON.
    """
    start = next(blocks := filter(None, blocks), b"")
    encoding = encoding or json.detect_encoding(start)
    decoder, misfits = codecs.getincrementaldecoder(encoding)("replace"), 0
    for index, block in enumerate(chain([start], blocks, [b""])):
        text = decoder.decode(block, final=not block)
        if "\ufffd" in text:
            misfits += text.count("\ufffd") - block.count("\ufffd".encode())
        yield text if index else text.removeprefix("\ufeff")
    if misfits > 0:
        warn(f"bytes that are not {encoding} are shown as \ufffd ({misfits:,}); see --encoding")


def split_lines(chunks: Iterable[str], label: str, *, keepends: bool = False) -> Iterator[str]:
    """Yield each line as soon as it is whole. LF, CR LF and CR all end one, as in `open`."""
    # It holds back a CR at a chunk's end, which may be half of a CR LF.
    whole_ends = io.IncrementalNewlineDecoder(None, translate=False)
    count, rest = 0, ""
    for chunk in chain(filter(None, chunks), [""]):
        lines = io.StringIO(whole_ends.decode(chunk, final=not chunk), newline="").readlines()
        lines[:1] = [rest + "".join(lines[:1])]
        if len(lines[0]) > limits.RECORD_LENGTH:
            raise InputError(f"{label}, line {count + 1}: {limits.too_long('line')}")
        rest = "" if lines[-1].endswith(("\n", "\r")) else lines.pop()
        count += len(lines)
        yield from lines if keepends else [line.rstrip("\r\n") for line in lines]
    if rest:
        yield rest
