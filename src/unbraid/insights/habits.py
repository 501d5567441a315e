"""What a speaker has lately done in a channel. Whoever has been helping seldom asks for help."""

from math import log1p
from typing import NamedTuple, Self

#: A line counts for so much less with each later line of its channel.
_FADING = 0.99
_LONG_AGO = 100


class Habits(NamedTuple):
    """Sums over a speaker's lines, in which older ones have faded.

    Attributes:
        asks, helps: Of the probability of these `judge.ROLES`.
        attends: Of the probability that the line's parent is another person's question.
        silence: How many lines the channel has had since the speaker's last.
    """

    lines: float = 0.0
    asks: float = 0.0
    helps: float = 0.0
    attends: float = 0.0
    silence: int = _LONG_AGO

    def faded(self, n_lines: int) -> Self:
        """Return them as they stand so many lines later."""
        kept = _FADING**n_lines
        sums = self.lines * kept, self.asks * kept, self.helps * kept, self.attends * kept
        return type(self)(*sums, min(self.silence + n_lines, _LONG_AGO))

    def added(self, asks: float, helps: float, attends: float) -> Self:
        """Return them with one more line."""
        sums = self.lines + 1, self.asks + asks, self.helps + helps, self.attends + attends
        return type(self)(*sums, silence=0)

    def cues(self, whose: str) -> dict[str, float]:
        return {
            f"{whose}_speaks": log1p(self.lines) / 2,
            f"{whose}_tends_to_ask": self.asks / (self.lines + 1),
            f"{whose}_tends_to_help": self.helps / (self.lines + 1),
            f"{whose}_attends": log1p(self.attends),
            f"{whose}_silence": log1p(self.silence) / 4,
        }


#: Those of someone who has not spoken.
NO_HABITS = Habits()
