"""The one record that readers make, the threader fills in and writers write."""

import datetime as dt
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

from unbraid.errors import InputError

Moment = dt.datetime | dt.time
Source = Literal["given", "inferred"]


class Embedding(NamedTuple):
    """The sentence vector of a message's text, without the names of the speakers in it.

    Attributes:
        embedder: The name of what made it, as `unbraid.models.embedders.load_embedder` takes it.
        vector: A numpy array of float32, (width,).
    """

    embedder: str
    vector: Any


@dataclass(slots=True)
class Message:
    """One chat message. Only `speaker` and `text` are required.

    Attributes:
        speaker: The display name.
        text: The whole text.
        channel: Channels are threaded independently.
        id: Unique in its channel. Defaults to the 0-based position there.
        speaker_id: The speaker's identity, since names collide. Defaults to the name.
        time: A datetime, or a time of day for logs with no date. ISO 8601 text and epoch
            seconds are converted.
        kind: `system` for joins and notices.
        reply_to: The parent's id. None means unknown, unless `reply_source` is set: then the
            message starts a thread.
        thread: Any label on the way in; the id of the thread's first message on the way out.
        reply_source: Whether the platform or a model chose `reply_to`. A parent with no source
            counts as given.
        thread_source: The same for `thread`.
        confidence: The probability that `reply_to` is right; 1 when given.
        thread_confidence: The probability that it is in the right thread: that its true parent is
            in that thread, or that it truly starts one. 1 when its parent or thread is given.
        addressee: The name of the speaker most probably addressed.
        addressee_id: That speaker's identity.
        addressees: The probability that each speaker is addressed, by `speaker_id`. What is
            missing from 1 is the probability that the message is for nobody in particular.
        meant_for: What `is_for` answers in live use, by `speaker_id`. It need not sum to 1.
        asks: In live use, the probability that it is a question.
        meta: Passed through untouched.
        thread_label: What `thread` was on the way in. No record has it.
        embedding: The linker's own vector, where `Threader.link` hands it on. No record has it.
        as_read: In a pseudonymised message, the hashes by which corrections know its real speaker
            and text. They mean nothing in another process, and no record has them.
    """

    speaker: str
    text: str
    _: KW_ONLY
    channel: str | None = None
    id: str | None = None
    speaker_id: str | None = None
    time: Moment | None = None
    kind: Literal["message", "system"] = "message"
    reply_to: str | None = None
    thread: str | None = None
    reply_source: Source | None = None
    thread_source: Source | None = None
    confidence: float | None = None
    thread_confidence: float | None = None
    addressee: str | None = None
    addressee_id: str | None = None
    addressees: dict[str, float] = field(default_factory=dict)
    meant_for: dict[str, float] = field(default_factory=dict)
    asks: float | None = None
    meta: dict[str, Any] = field(default_factory=dict)
    thread_label: str | None = field(default=None, repr=False, compare=False)
    embedding: Embedding | None = field(default=None, repr=False, compare=False)
    as_read: tuple[int, int] | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.speaker, str) or not isinstance(self.text, str):
            raise InputError("a message's speaker and text must be strings")
        if self.kind not in ("message", "system"):
            raise InputError(f"kind must be 'message' or 'system', not {self.kind!r}")
        if self.time is not None and not isinstance(self.time, Moment):
            self.time = _moment(self.time)
        # Platform libraries hand out numeric ids.
        self.channel = None if self.channel is None else str(self.channel)
        self.id = None if self.id is None else str(self.id)
        self.reply_to = None if self.reply_to is None else str(self.reply_to)
        self.thread = None if self.thread is None else str(self.thread)
        self.speaker_id = self.speaker if self.speaker_id is None else str(self.speaker_id)
        if self.reply_to is not None and self.reply_source is None:
            self.reply_source = "given"
        if self.thread is not None and self.thread_source is None:
            self.thread_source = "given"

    def is_for(self, speaker_id: str | int) -> float:
        """Return the probability that it is meant for this speaker. Several can each have 1."""
        return self.meant_for.get(str(speaker_id), self.addressees.get(str(speaker_id), 0.0))

    def to_record(self) -> dict[str, Any]:
        """Return the fields of `RECORD_FIELDS` as values that JSON can hold."""
        return {
            "channel": self.channel,
            "id": self.id,
            "speaker": self.speaker,
            "speaker_id": self.speaker_id,
            "time": None if self.time is None else self.time.isoformat(),
            "text": self.text,
            "kind": self.kind,
            "reply_to": self.reply_to,
            "thread": self.thread,
            "reply_source": self.reply_source,
            "thread_source": self.thread_source,
            "confidence": self.confidence,
            "addressee": self.addressee,
            "addressee_id": self.addressee_id,
            "meta": self.meta,
            "thread_confidence": self.thread_confidence,
        }


#: The fields of a written record, in order.
RECORD_FIELDS = tuple(Message("", "").to_record())


def _moment(value: str | float) -> Moment:
    try:
        if not isinstance(value, str):
            return dt.datetime.fromtimestamp(value, dt.UTC)
        if value[2:3] == ":":
            return dt.time.fromisoformat(value)
        return dt.datetime.fromisoformat(value)
    except (ValueError, TypeError, OverflowError, OSError):
        raise InputError(f"time must be ISO 8601 or epoch seconds, not {value!r}") from None
