"""Find each question of a chat, and what came of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Any

from unbraid.chat import Message
from unbraid.chat.database import sqlite_errors
from unbraid.chat.message import Moment
from unbraid.features.table import Array
from unbraid.insights.judge import Status, Verdict, asks_alone, judge, may_ask, read
from unbraid.insights.lines import LineStore, Scene, is_bot, seconds_between

_BLOCK = 512


@dataclass(frozen=True)
class Question:
    """A message that asks for information or help. The first seven fields are the message's.

    Attributes:
        confidence: The probability that it is a question, and has this status.
        answer_id: The message that helps most, in any thread of the channel, or the one in which
            the asker says that it is solved.
        first_response_seconds: Until another person, not a bot, replied.
        group: The same for questions that ask the same, once `repeated` has set it.
        asks: The probability that it is a question.
        answer_confidence: The probability that it is a question, and `answer_id` the right message.
        vector: The transformer's sentence vector, if the linker made one. It is not written.
    """

    channel: str | None
    id: str | None
    thread: str | None
    speaker: str
    time: Moment | None
    text: str
    permalink: str | None
    status: Status
    confidence: float
    answer_id: str | None = None
    answer_thread: str | None = None
    answer_speaker: str | None = None
    answer_text: str | None = None
    first_response_seconds: float | None = None
    group: int | None = None
    asks: float = 1.0
    speaker_id: str | None = None
    answer_permalink: str | None = None
    answer_confidence: float = 0.0
    vector: Array | None = field(default=None, repr=False, compare=False)

    def to_record(self) -> dict[str, Any]:
        """Return the fields of `QUESTION_FIELDS` as values that JSON can hold."""
        record = {name: getattr(self, name) for name in QUESTION_FIELDS}
        return record | {"time": self.time and self.time.isoformat()}


#: The fields of a written record, in order.
QUESTION_FIELDS = tuple(each.name for each in fields(Question) if each.compare)


def questions(linked_messages: Iterable[Message]) -> Iterator[Question]:
    """Read all the messages, in bounded memory, and yield their questions by channel and in order.

    Messages that a threader with a text encoder has linked carry its vectors, which are then used.
    """
    store = LineStore()
    with sqlite_errors():
        for _ in noted(linked_messages, store):
            pass
        yield from found(store.scenes())


def asks(linked_message: Message) -> float:
    """Return the probability that a message is a question, with no later message to go by."""
    if linked_message.kind != "message":
        return 0.0
    return round(asks_alone(*read([linked_message])), 4)


def noted(messages: Iterable[Message], store: LineStore) -> Iterator[Message]:
    """Pass the messages on, and add the spoken ones to the store."""
    remaining = iter(messages)
    while block := list(islice(remaining, _BLOCK)):
        for line in read([message for message in block if message.kind == "message"]):
            store.add(line, may_ask=may_ask(line))
        yield from block


def found(scenes: Iterable[Scene]) -> Iterator[Question]:
    """Yield a question for each scene that holds one."""
    for scene in scenes:
        if verdict := judge(scene):
            yield _question(scene, verdict)


def _question(scene: Scene, verdict: Verdict) -> Question:
    asked, answer = scene.line.message, verdict.answer and verdict.answer.message
    return Question(
        channel=asked.channel,
        id=asked.id,
        thread=asked.thread,
        speaker=asked.speaker,
        time=asked.time,
        text=asked.text,
        permalink=asked.meta["permalink"],
        status=verdict.status,
        confidence=round(verdict.confidence, 4),
        answer_id=answer.id if answer else None,
        answer_thread=answer.thread if answer else None,
        answer_speaker=answer.speaker if answer else None,
        answer_text=answer.text if answer else None,
        first_response_seconds=_first_response(scene, verdict),
        asks=round(verdict.asks, 4),
        speaker_id=asked.speaker_id,
        answer_permalink=answer.meta["permalink"] if answer else None,
        answer_confidence=round(verdict.answer_confidence, 4),
        vector=scene.line.meaning,
    )


def _first_response(scene: Scene, verdict: Verdict) -> float | None:
    """Return the wait for the answer, or for an earlier reply to the question or its sequels."""
    line, replied_to = scene.line, {scene.line.place}
    for other in scene.later:
        if other is verdict.answer or other.parent in replied_to:
            if not (other.same_speaker(line) or is_bot(other.message)):
                return seconds_between(line.message.time, other.message.time)
            replied_to.add(other.place)
    return None
