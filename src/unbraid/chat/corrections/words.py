"""Compare who said what, where either side may have been pseudonymised.

A correction holds no more than its page showed. One from a pseudonymised page thus gives no name
away, not even as a digest that a guess could be checked against, and its pseudonyms stand for any
text. One from a plain page is compared with what a message said before it was pseudonymised.
"""

import re
from typing import NamedTuple, Self

from unbraid.chat.message import Message

_PSEUDONYM = re.compile(r"anon\d+|someone")
# The page drops these characters, or shows others in their place.
_UNSHOWN = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2400-\u241f\ud800-\udfff\ufffd]"
)


class Words(NamedTuple):
    """A speaker and a text in the form in which they are compared, and their hashes as read."""

    speaker: str
    text: str
    hashes: tuple[int, int]

    @classmethod
    def of(cls, speaker: str | None, text: str | None) -> Self:
        speaker, text = _UNSHOWN.sub("", speaker or ""), _UNSHOWN.sub("", text or "")
        return cls(speaker, text, (hash(speaker), hash(text)))

    @classmethod
    def said(cls, message: Message) -> Self:
        words = cls.of(message.speaker, message.text)
        return words._replace(hashes=message.as_read or words.hashes)

    def fits_speaker(self, said: Self) -> bool:
        return self.hashes[0] == said.hashes[0] or bool(_PSEUDONYM.fullmatch(self.speaker))

    def fits_text(self, said: Self) -> bool:
        if self.hashes[1] == said.hashes[1] or self.text == said.text:
            return True
        first, *pieces = _PSEUDONYM.split(self.text)
        if not (pieces and _PSEUDONYM.fullmatch(self.speaker) and said.text.startswith(first)):
            return False
        rest = said.text[len(first) :]
        for piece in filter(None, pieces[:-1]):
            _, found, rest = rest.partition(piece)
            if not found:
                return False
        return rest.endswith(pieces[-1])
