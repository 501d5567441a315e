"""Read chat exports as messages. `docs/formats.md` describes the formats and the rules."""

from unbraid.readers.following import follow
from unbraid.readers.formats import FORMATS
from unbraid.readers.pipeline import read

__all__ = ["FORMATS", "follow", "read"]
