"""The labelling prompt. The shipped models' labels came from it."""

import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from unbraid.chat import Message
from unbraid.chat.clock import Clock
from unbraid.chat.identity import given_thread

GUIDE = files(__package__).joinpath("guide.txt").read_text("utf-8")

#: Follows the guide only where some line has such a note.
NOTES = "A note in brackets after a text is what the platform recorded. It is certain.\n"

_MARK = "--- label from here ---"
_HEAD, _TAIL = 190, 60
_UNITS = (("d", 86_400), ("h", 3_600), ("m", 60))


class Prompt(NamedTuple):
    """One request: the instructions, the numbered lines, and the numbers that need an answer."""

    guide: str
    chat: str
    asked: Sequence[int]

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.guide}\0{self.chat}".encode()).hexdigest()

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.guide + self.chat)


def make_prompt(messages: Sequence[Message], first: int) -> Prompt:
    """Ask for the parents that are not given, from index `first` on."""
    notes = _given_notes(messages)
    asked = [n for n in range(first, len(messages)) if messages[n].reply_source != "given"]
    guide = f"{GUIDE}\n{NOTES}" if any(notes) else GUIDE
    return Prompt(guide, render_stretch(messages, first, notes), asked)


def estimate_tokens(text: str) -> int:
    """Guess high, for any tokenizer and script: the server's own is not known."""
    return len(text.encode()) // 2


def render_stretch(messages: Sequence[Message], first: int, notes: Sequence[str] = ()) -> str:
    """Return a numbered line for each message. Those before index `first` are only context."""
    lines, clock = [], Clock()
    for number, message in enumerate(messages):
        if number == first:
            lines.append(_MARK)
        silence = -clock.elapsed + clock.advance(message.time)
        speaker = " ".join(message.speaker.split())[:40]
        text = json.dumps(_shortened(message), ensure_ascii=False)
        note = notes[number] if notes else ""
        lines.append(f"{number} +{_duration(silence)} {speaker}: {text}{note}")
    # Half of a surrogate pair, as a cut-off emoji leaves, could not be sent.
    return "\n".join(lines).encode(errors="replace").decode()


def _given_notes(messages: Sequence[Message]) -> list[str]:
    """Say what the platform knows of each. It follows the quotes, so no text can fake it."""
    numbers = {message.id: number for number, message in enumerate(messages)}
    notes, openers = [], dict[str | None, int]()
    for number, message in enumerate(messages):
        note = ""
        if (thread := given_thread(message)) is not None:
            if (opener := openers.setdefault(thread, number)) != number:
                note = f" (in the thread of {opener})"
            elif thread != message.id:
                note = " (in an earlier thread)"
        if message.reply_source == "given" and message.reply_to is not None:
            note = f" (replies to {numbers.get(message.reply_to, 'an earlier message')})"
        notes.append(note)
    return notes


def _shortened(message: Message) -> str:
    """Keep a long text's two ends: it answers at the start, and asks at the end."""
    text = " ".join(message.text.split()) or "[attachment]"
    return text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} … {text[-_TAIL:]}"


def _duration(seconds: float) -> str:
    unit, size = next((pair for pair in _UNITS if seconds >= pair[1]), ("s", 1))
    return f"{seconds // size:.0f}{unit}"
