"""The chat that Zoom saves from a meeting, or with a cloud recording."""

from unbraid.readers.formats.base import Format
from unbraid.readers.formats.zoom import log, replies

FORMAT = Format(
    recognises=log.recognises, opens=log.opens, read=log.read, overlaps=True, finish=replies.linked
)
