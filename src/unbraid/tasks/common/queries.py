"""Turn what a user asks into something that a task can answer."""

from dataclasses import replace

from unbraid.chat import Message
from unbraid.datasets import LabelledChannel


def latest_by(channel: LabelledChannel, speaker: str) -> int | None:
    """Return the position of the latest spoken message by this id or name, in any case."""
    wanted = speaker.removeprefix("@").casefold()
    for position, message in reversed(list(enumerate(channel.messages))):
        is_them = speaker == message.speaker_id or wanted == message.speaker.casefold()
        if is_them and message.kind != "system":
            return position
    return None


def with_next_turn(channel: LabelledChannel, speaker: str | None) -> LabelledChannel:
    """Add an empty message by `speaker`, who may be new, and ask about that one alone."""
    known = latest_by(channel, speaker) if speaker else None
    like = Message(speaker or "", "") if known is None else channel.messages[known]
    turn = Message(
        like.speaker, "", speaker_id=like.speaker_id, channel=channel.messages[0].channel
    )
    return replace(channel, messages=[*channel.messages, turn], asked=[len(channel.messages)])
