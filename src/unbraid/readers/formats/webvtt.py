"""A meeting's transcript in WebVTT, as Teams, Zoom and Webex save it. A turn is a message."""

import datetime as dt
import html
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from unbraid.chat.message import Message
from unbraid.readers.formats.base import Format
from unbraid.readers.parsing import entries
from unbraid.readers.parsing.neighbours import lines_of
from unbraid.readers.parsing.sample import Sample
from unbraid.readers.reading import Reading
from unbraid.readers.storage.inputs import File

_OFFSET = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?(?:[.,]\d{1,7})?)"
_TIMING = re.compile(rf"\s*{_OFFSET}\s+-->\s+{_OFFSET}(?!\S)")
_ASIDE = re.compile(r"\ufeff?(?:WEBVTT|NOTE|STYLE|REGION)(?!\S)")
_CUE_ID = re.compile(r"\d+|[\da-f-]+/[\d-]+")
# Teams names the speaker in a tag, Zoom before a colon, and Webex in the cue's id.
_VOICE = re.compile(r"<v(?:\.[\w.-]{1,100})?(?:\s([^<>]{0,200}))?>")
_NAME = re.compile(r"([^:：<>?!]{1,80})(?::(?:\s|$)|：)")
_NAMED_ID = re.compile(r'\d+ "(.{1,200})" \(\d+\)')
_TAG = re.compile(r"</?(?:[biucv]|lang|ruby|rt)(?:[.\s][^<>]{0,200})?>|<\d[\d:.]{6,14}>")
# A speaker who goes on after so many seconds starts another turn.
_PAUSE = 30


class _Speech(NamedTuple):
    """Words from one cue, with its start and end in seconds. The speaker may be unknown."""

    line: int
    speaker: str
    words: str
    start: float
    end: float


def _recognises(sample: Sample) -> bool:
    """Subtitles are WebVTT too, but name few speakers or none."""
    if not sample.text.lstrip().startswith("WEBVTT"):
        return False
    named = [bool(speech.speaker) for speech in islice(_speeches(sample.file, sample.reading), 200)]
    return 3 * sum(named) >= len(named) > 0


def _read(files: Sequence[File], reading: Reading) -> Iterator[Message]:
    (file,) = files
    for message in entries.joined(_entries(file, reading), file):
        # Cues and their lines break in the middle of sentences.
        message.text = message.text.replace("\n", " ")
        yield message


def _entries(file: File, reading: Reading) -> Iterator[tuple[int, Message | str]]:
    channel, last = reading.channel(file.stem, file.path), None
    for speech in _speeches(file, reading):
        if last and last.speaker == speech.speaker and abs(speech.start - last.end) < _PAUSE:
            yield speech.line, speech.words
        else:
            time = (dt.datetime.min + dt.timedelta(seconds=speech.start)).time()
            yield speech.line, Message(speech.speaker, speech.words, channel=channel, time=time)
        last = speech


def _speeches(file: File, reading: Reading) -> Iterator[_Speech]:
    """Yield each line of each cue, cut again where another voice starts."""
    span: tuple[float, float] | None = None
    speaker, is_first, is_aside, has_voices = "", False, False, False
    for line in lines_of(file, reading):
        if timing := _TIMING.match(line.text):
            span = _seconds(*timing.groups()[:3]), _seconds(*timing.groups()[3:])
            named = _NAMED_ID.fullmatch(line.before.strip())
            speaker, is_first = named[1] if named else "", not named
        elif not line.text.strip():
            span, is_aside = None, False
        elif line.text.lstrip("\ufeff") == "WEBVTT" and not line.after.strip():
            span = None  # Another file was joined on.
        elif _TIMING.match(line.after) and (span is None or _CUE_ID.fullmatch(line.text)):
            continue
        elif span is not None:
            text = line.text.strip()
            has_voices = has_voices or _VOICE.search(text) is not None
            if is_first and not has_voices and (name := _NAME.match(text)):
                speaker, text = name[1], text[name.end() :]
            is_first, parts = False, _VOICE.split(text)
            for voice, words in zip([speaker, *parts[1::2]], parts[::2], strict=True):
                speaker = voice or ""
                if words := _plain(words):
                    yield _Speech(line.number, _plain(speaker), words, *span)
        elif not (is_aside := is_aside or _ASIDE.match(line.text) is not None):
            reading.broken(file, f"line {line.number}", "it is in no cue, or its times are damaged")


def _plain(text: str) -> str:
    # Zoom escapes nothing, so "R&D" and "&not" must stay as they are.
    return re.sub(r"&#?\w{1,32};", lambda code: html.unescape(code[0]), _TAG.sub("", text)).strip()


def _seconds(hours: str | None, minutes: str, seconds: str) -> float:
    return 3_600 * int(hours or 0) + 60 * int(minutes) + float(seconds.replace(",", "."))


FORMAT = Format(recognises=_recognises, read=_read)
