"""WhatsApp's text export, from iOS and Android, in any locale."""

from unbraid.readers.formats.base import Format
from unbraid.readers.formats.whatsapp import log

FORMAT = Format(recognises=log.recognises, opens=log.opens, read=log.read, overlaps=True)
