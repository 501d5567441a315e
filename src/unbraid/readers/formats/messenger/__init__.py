"""Messenger and Instagram: Meta's `message_1.json`, and Messenger's export of encrypted chats."""

from unbraid.readers.formats.base import Format
from unbraid.readers.formats.messenger import edits, export

FORMAT = Format(
    recognises=export.recognises,
    read=export.read,
    order="none",
    platform="messenger",
    finish=edits.applied,
)
