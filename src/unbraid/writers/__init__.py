"""Write messages as JSON Lines, CSV, Markdown, an HTML page, a ConvoKit corpus or plain text."""

from unbraid.writers.formats import FORMATS, Format
from unbraid.writers.output import write

__all__ = ["FORMATS", "Format", "write"]
