"""IRC logs of many clients and bots, and Gitter dumps."""

from unbraid.readers.formats.base import Format
from unbraid.readers.formats.irc import days, log

FORMAT = Format(
    recognises=log.recognises,
    opens=log.opens,
    read=log.read,
    part_of=days.part_of,
    follow=log.follow,
    overlaps=True,
)
