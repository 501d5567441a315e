"""The bodies of requests and answers. They are also the OpenAPI description."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, field_validator, model_validator

from unbraid.chat import Message
from unbraid.chat.message import Source
from unbraid.errors import InputError

MAX_NAME = 512

Name = Annotated[str, Field(max_length=MAX_NAME)]
#: An id or a channel. Platforms hand out numbers, which come back as text.
Label = Name | StrictInt


class Record(BaseModel):
    """A message. What threading adds to a record may be sent back, and is ignored."""

    model_config = ConfigDict(extra="forbid", strict=True)

    speaker: Name = Field(description="The display name.")
    text: str
    channel: Label | None = Field(None, description="`chat` by default.")
    id: Label | None = Field(None, description="Unique in its channel. It makes a retry safe.")
    speaker_id: Label | None = Field(None, description="The name by default.")
    time: str | float | None = Field(None, description="ISO 8601, or epoch seconds.")
    kind: Literal["message", "system"] = "message"
    reply_to: Label | None = Field(None, description="The parent, if the platform gives it.")
    thread: Label | None = Field(None, description="The thread, if the platform gives it.")
    reply_source: Source | None = None
    thread_source: Source | None = None
    meta: dict[str, Any] | None = Field(None, description="Passed through.")

    @model_validator(mode="before")
    @classmethod
    def _without_results(cls, body: object) -> object:
        if not isinstance(body, dict):
            return body
        return {name: value for name, value in body.items() if name not in _RESULTS}

    @field_validator("time")
    @classmethod
    def _readable(cls, time: Any) -> Any:
        try:
            Message("", "", time=time)
        except InputError:
            raise ValueError("must be ISO 8601 or epoch seconds") from None
        return time

    def message(self) -> Message:
        return Message(**{**dict(self), "meta": self.meta or {}})


class Edit(Record):
    """A message's new text. Only `channel`, `id`, `text` and `meta` are used."""

    speaker: Name = ""
    id: Label


class Records(BaseModel):
    """A whole chat, oldest first."""

    messages: list[Record]


class Linked(BaseModel):
    """A message with its parent and thread. `thread` is null if the message was skipped."""

    channel: str
    id: str
    speaker: str
    speaker_id: str
    time: str | None
    text: str
    kind: Literal["message", "system"]
    reply_to: str | None = Field(description="The parent. Null starts a thread.")
    thread: str | None = Field(description="The id of the thread's first message.")
    reply_source: Source | None
    thread_source: Source | None
    confidence: float | None = Field(description="The probability that the parent is right.")
    thread_confidence: float | None
    addressee: str | None
    addressee_id: str | None
    addressees: dict[str, float] = Field(description="By speaker id; they sum to 1 at most.")
    meta: dict[str, Any]


class LiveLinked(Linked):
    """A linked message, whom it is for, and whether it asks."""

    is_for: dict[str, float] = Field(description="A probability for each registered speaker.")
    asks: float | None = Field(description="The probability that it is a question.")


class Context(BaseModel):
    messages: list[LiveLinked]


class Threads(BaseModel):
    messages: list[Linked]


class Problem(BaseModel):
    """Why a request was refused. Nothing has changed."""

    error: str
    field: str | None = Field(description="The field or header at fault, as in `messages.3.text`.")


_RESULTS = LiveLinked.model_fields.keys() - Record.model_fields.keys()
