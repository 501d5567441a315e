"""Messages, conversations and the reply graph."""

from unbraid.chat.message import Embedding, Message, Moment, Source

__all__ = ["Embedding", "Message", "Moment", "Source"]
