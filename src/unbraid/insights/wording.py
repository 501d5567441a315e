"""What a message's text alone says."""

from unbraid.insights.exchange import prose
from unbraid.insights.lines import is_bot

__all__ = ["is_bot", "prose"]
