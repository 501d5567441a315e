"""Messages, conversations and the reply graph."""

from unbraid.chat.message import Message, Moment, Source

__all__ = ["Message", "Moment", "Source"]
